#include "report/table.hpp"

#include <algorithm>

#include "cli/terminal.hpp"

namespace tensorop {

std::string TextTable::text(std::size_t indent) const {
  const auto aligned_right = [&](std::size_t column) {
    return column < alignment_.size() && alignment_[column] == 'r';
  };
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      // The last cell of a short row, such as a message, runs on under the further columns.
      if (i + 1 < row.size() || aligned_right(i)) widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], display_width(row[i])), ' ');
      line += aligned_right(i) ? padding + row[i] : row[i] + padding;
      line += "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace tensorop
