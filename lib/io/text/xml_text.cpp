#include "io/text/xml_text.hpp"

#include <fmt/core.h>

#include "io/text/json_text.hpp"

namespace tensorop {

std::string xml_escaped(std::string_view raw) {
  const std::string text = valid_utf8(std::string(raw));
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const std::string_view next = std::string_view(text).substr(i, 3);
    if (std::string_view("<>&\"'\t\n\r").find(text[i]) != std::string_view::npos) {
      result += fmt::format("&#{};", byte);
    } else if (byte < ' ') {
      result += fmt::format("\\x{:02x}", byte);
    } else if (next == "\xef\xbf\xbe" || next == "\xef\xbf\xbf") {
      result += "\ufffd";
      i += 2;
    } else {
      result += text[i];
    }
  }
  return result;
}

}  // namespace tensorop
