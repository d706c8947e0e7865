#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/terminal.hpp"

namespace tensorop {

/// Columns of text, two spaces apart. Cells may hold colour codes, and rows may be short.
class TextTable {
 public:
  /// One letter a column: 'l' or 'r'; or for one on the left that may be cut to fit, 'e' at its end or 's' at
  /// its start. Further columns are aligned left.
  explicit TextTable(std::string alignment = "") : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  /// Each line ends with a newline.
  [[nodiscard]] std::string text(std::size_t indent = 0) const { return text_within(SIZE_MAX, indent); }
  /// The same, with the widest columns cut if a line would be longer than the console's, less a `margin`.
  [[nodiscard]] std::string text_for(const Console& console, std::size_t indent = 0,
                                     std::size_t margin = 0) const {
    return text_within(std::max(console.room(), margin) - margin, indent);
  }

 private:
  [[nodiscard]] std::string text_within(std::size_t room, std::size_t indent) const;

  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// For a row of headings.
std::vector<std::string> bold_cells(const Console& console, std::vector<std::string> cells);

}  // namespace tensorop
