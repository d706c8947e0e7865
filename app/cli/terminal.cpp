#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "io/files/descriptor.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Stands for ESC in our own colour codes. No argument, path or JSON string can hold it.
constexpr char colour_mark = '\0';

std::string for_terminal(std::string_view text) {
  std::string shown;
  for (std::size_t mark = text.find(colour_mark); mark != std::string_view::npos;
       mark = text.find(colour_mark)) {
    shown += without_controls(text.substr(0, mark)) + '\x1b';
    text.remove_prefix(mark + 1);
  }
  return shown + without_controls(text);
}

/// There is nowhere to say that standard error has failed.
void write_to_standard_error(std::string_view text) noexcept {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void print_labelled(Style style, std::string_view label, std::string_view message) {
  write_to_standard_error(fmt::format("tensorop: {} {}\n", for_terminal(Console(stderr).styled(style, label)),
                                      without_controls(message)));
}

}  // namespace

Console::Console(std::FILE* stream)
    : stream_(stream),
      terminal_(isatty(fileno(stream)) != 0 && environment("TERM") != "dumb"),
      colour_(terminal_ && environment("NO_COLOR").empty()) {}

int Console::columns() const {
  winsize size{};
  return ioctl(fileno(stream_), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::size_t Console::room() const {
  return terminal_ ? columns() : parse_number<std::size_t>(environment("COLUMNS")).value_or(SIZE_MAX);
}

std::string Console::styled(Style style, std::string_view text) const {
  constexpr std::array codes{"", "1", "2", "32", "1;31", "33"};
  if (!colour_ || style == Style::plain) return std::string(text);
  return fmt::format("{0}[{1}m{2}{0}[0m", colour_mark, codes.at(static_cast<std::size_t>(style)), text);
}

void Console::write(std::string_view text) const {
  const std::string shown = colour_ ? for_terminal(text) : without_controls(text);
  if (std::fwrite(shown.data(), 1, shown.size(), stream_) == shown.size() && std::fflush(stream_) == 0)
    return;
  // A reader such as `head` has had enough, which needs no message.
  if (errno == EPIPE) throw Error(ExitCode::system_failure, "");
  throw system_failure("cannot write the report: {}", errno_text());
}

void Console::line(std::string_view text) const {
  write(std::string(text) + "\n");
}

void print_error(std::string_view message) {
  print_labelled(Style::bad, "error:", message);
}

void print_note(std::string_view message) {
  print_labelled(Style::warning, "note:", message);
}

Progress::Progress(bool wanted) : enabled_(wanted && console_.is_terminal()) {}

void Progress::show(std::size_t done, std::size_t total, std::string_view label) {
  if (!enabled_) return;
  // A line that wraps could not be rewritten.
  const auto room = static_cast<std::size_t>(std::max(console_.columns() - 8, 1));
  const std::string text = printable(fmt::format("[{}/{}] {}", done, total, label), room);
  write_to_standard_error("\r" + text + "\x1b[K");
  showing_ = true;
}

void Progress::clear() noexcept {
  if (std::exchange(showing_, false)) write_to_standard_error("\r\x1b[K");
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == colour_mark) {
      i = std::min(text.find('m', i), text.size());
    } else if ((text[i] & 0xc0) != 0x80) {
      ++width;
    }
  }
  return width;
}

std::string hang(std::string_view text, std::size_t spaces) {
  std::string result;
  for (const char letter : text) {
    if (result.ends_with('\n') && letter != '\n') result.append(spaces, ' ');
    result += letter;
  }
  return result;
}

}  // namespace tensorop
