#pragma once

#include <string>
#include <utility>
#include <vector>

namespace tensorop {

/// Columns of text, two spaces apart. Cells may hold colour codes, and rows may be short.
class TextTable {
 public:
  /// One letter a column: 'l' or 'r'. Further columns are aligned left.
  explicit TextTable(std::string alignment = "") : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  /// Each line ends with a newline.
  [[nodiscard]] std::string text(std::size_t indent = 0) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tensorop
