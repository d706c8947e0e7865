#include "io/text/plain_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/text/json_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {

std::string without_controls(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F, of which U+009B does the work of "ESC [".
    const bool c1 = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (c1) ++i;
    if (c1 || byte == 0x7f) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[i]));
    } else if (byte < ' ' && byte != '\n' && byte != '\t') {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string xml_characters(std::string_view text) {
  std::string result = without_controls(valid_utf8(std::string(text)));
  for (const std::string_view excluded : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = result.find(excluded); at != std::string::npos; at = result.find(excluded, at))
      result.replace(at, excluded.size(), "\ufffd");
  }
  return result;
}

std::string csv_cell(std::string_view text) {
  std::string cell = without_controls(text);
  const std::size_t first = cell.find_first_not_of(" \t\n");
  const bool like_formula = first != std::string::npos && cell.find_first_of("=+-@") == first;
  if (like_formula && !std::isfinite(parse_number<double>(cell).value_or(NAN))) cell.insert(0, "'");
  if (cell.find_first_of(",\"\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace tensorop
