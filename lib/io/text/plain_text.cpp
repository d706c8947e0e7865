#include "io/text/plain_text.hpp"

#include <cmath>

#include "io/text/json_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {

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
