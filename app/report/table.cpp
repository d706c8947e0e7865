#include "report/table.hpp"

#include <algorithm>
#include <numeric>

namespace tensorop {
namespace {

constexpr std::size_t column_gap = 2;
constexpr std::string_view cut_mark = "...";

/// By whole characters. A cell with colours is left as it is.
std::string cut_to(std::string cell, std::size_t width, bool at_start) {
  if (display_width(cell) <= width || cell.find('\0') != std::string::npos) return cell;
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  if (at_start) std::ranges::reverse(cell);
  std::size_t end = 0;
  for (std::size_t kept = cut_mark.size(); kept < width; ++end) kept += continues(cell[end]) ? 0 : 1;
  while (!at_start && continues(cell[end])) ++end;
  cell.resize(end);
  cell += cut_mark;
  if (at_start) std::ranges::reverse(cell);
  return cell;
}

/// Keeps its end, and the word with its first number, which tells a network's layers apart.
std::string cut_name(const std::string& name, std::size_t width) {
  constexpr const char* digits = "0123456789";
  std::string plain = cut_to(name, width, true);
  const std::size_t number = name.find_first_of(digits);
  if (plain == name || number == std::string::npos || number + plain.size() >= name.size() + cut_mark.size())
    return plain;
  const std::size_t before = number < 2 ? std::string::npos : name.find_last_of("/. ", number - 2);
  const std::string word = name.substr(before + 1, name.find_first_not_of(digits, number) - before - 1);
  return 3 * word.size() > width ? plain : word + cut_to(name, width - display_width(word), true);
}

}  // namespace

std::vector<std::string> bold_cells(const Console& console, std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = console.styled(Style::bold, cell);
  return cells;
}

std::string TextTable::text_within(std::size_t room, std::size_t indent) const {
  constexpr std::size_t least_cut = 14;
  const auto kind = [&](std::size_t column) { return column < alignment_.size() ? alignment_[column] : 'l'; };
  const auto may_be_cut = [&](std::size_t column) { return kind(column) == 's' || kind(column) == 'e'; };
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) widths.resize(std::max(widths.size(), row.size()));
  // The last cell of a short row, such as a message, runs on under the further columns.
  const auto runs_on = [&](const auto& row, std::size_t i) {
    return i + 1 == row.size() && row.size() < widths.size() && kind(i) != 'r';
  };
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!runs_on(row, i)) widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  for (std::size_t total = std::reduce(widths.begin(), widths.end(), indent + column_gap * widths.size());
       total > column_gap && total - column_gap > room; --total) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (may_be_cut(i) && widths[i] > (widest != nullptr ? *widest : least_cut)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = !may_be_cut(i) || runs_on(row, i) ? row[i]
                               : kind(i) == 's'                  ? cut_name(row[i], widths[i])
                                                                 : cut_to(row[i], widths[i], false);
      const std::string padding(widths[i] - std::min(widths[i], display_width(cell)), ' ');
      line += kind(i) == 'r' ? padding + cell : cell + padding;
      line.append(column_gap, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace tensorop
