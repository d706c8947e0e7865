#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "tensor/text.hpp"

namespace tensorop {

enum class Style { plain, bold, dim, good, bad, warning };

/// Standard output or standard error. Has colour only on a terminal, and without NO_COLOR.
/// No control character reaches it but line feeds, tabs and those of `styled`.
class Console {
 public:
  explicit Console(std::FILE* stream);

  [[nodiscard]] bool is_terminal() const { return terminal_; }
  [[nodiscard]] int columns() const;
  /// How long a table's lines may be: as the terminal is wide, or else COLUMNS. A log has no limit.
  [[nodiscard]] std::size_t room() const;
  /// Marked for `write`, which turns the marks into escape codes.
  [[nodiscard]] std::string styled(Style style, std::string_view text) const;

  /// Both flush, and throw system_failure where the stream cannot be written.
  void write(std::string_view text) const;
  void line(std::string_view text = "") const;

 private:
  std::FILE* stream_;
  bool terminal_;
  bool colour_;
};

/// "tensorop: error: ..." and "tensorop: note: ..." on standard error.
void print_error(std::string_view message);
void print_note(std::string_view message);

/// One line on standard error that is rewritten in place. Shows nothing unless that is a terminal.
class Progress {
 public:
  explicit Progress(bool wanted = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(std::size_t done, std::size_t total, std::string_view label);
  /// Call this before printing anything else.
  void clear() noexcept;

 private:
  Console console_{stderr};
  bool enabled_;
  bool showing_ = false;
};

/// The columns that text takes: UTF-8 characters, without colour codes.
std::size_t display_width(std::string_view text);

/// Starts every line but the first with `spaces` spaces.
std::string hang(std::string_view text, std::size_t spaces);

}  // namespace tensorop
