#include "io/text/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <memory>

#include "io/files/descriptor.hpp"
#include "tensor/error.hpp"

namespace tensorop {

std::string to_utf8(std::string_view bytes, std::string_view what) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  std::string given(bytes);
  if (!bytes.starts_with("\xfe\xff") && !bytes.starts_with("\xff\xfe")) return given;

  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw system_failure("cannot convert {} from UTF-16: {}", what, errno_text());
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(given.size() / 2 * 3, '\0');
  char* from = given.data();
  char* to = text.data();
  std::size_t unread = given.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  if (unread > 0) throw bad_input("{} is not valid UTF-16 from byte {} on", what, given.size() - unread);
  text.resize(text.size() - room);
  return text;
}

}  // namespace tensorop
