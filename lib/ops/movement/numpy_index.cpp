#include "ops/movement/numpy_index.hpp"

#include <charconv>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

/// The parts between separators, without the spaces round them.
std::vector<std::string_view> split(std::string_view text, char separator) {
  constexpr std::string_view spaces = " \t\r\n";
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view part = text.substr(start, end - start);
    part.remove_prefix(std::min(part.find_first_not_of(spaces), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(spaces) + 1));
    start = end + 1;
  }
  return parts;
}

Error not_an_entry(std::string_view entry) {
  return bad_input(
      "parameter 'index' has the entry '{}'; wanted an integer, start:stop:step, ... or None, "
      "separated by commas and without brackets",
      entry);
}

std::optional<std::int64_t> parse_bound(std::string_view text, std::string_view entry) {
  if (text.empty() || text == "None") return std::nullopt;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) throw not_an_entry(entry);
  // Python's integers have no limit, and a slice clamps them anyway.
  if (error == std::errc::result_out_of_range) return text.starts_with('-') ? INT64_MIN : INT64_MAX;
  return value;
}

IndexEntry parse_entry(std::string_view entry) {
  using Kind = IndexEntry::Kind;
  if (entry == "..." || entry == "Ellipsis") return {Kind::ellipsis};
  if (entry == "None" || entry == "np.newaxis" || entry == "newaxis") return {Kind::new_axis};
  const std::vector<std::string_view> parts = split(entry, ':');
  if (entry.empty() || parts.size() > 3) throw not_an_entry(entry);
  if (parts.size() == 1) return {Kind::position, parse_bound(entry, entry)};
  const std::int64_t step = parts.size() == 3 ? parse_bound(parts[2], entry).value_or(1) : 1;
  if (step == 0) throw bad_input("parameter 'index' has the entry '{}'; wanted a step other than 0", entry);
  return {Kind::range, parse_bound(parts[0], entry), parse_bound(parts[1], entry), step};
}

}  // namespace

std::vector<IndexEntry> parse_numpy_index(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() == 1 && parts[0] == "()") return {};
  if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  std::vector<IndexEntry> entries;
  entries.reserve(parts.size());
  for (const std::string_view part : parts) entries.push_back(parse_entry(part));
  return entries;
}

}  // namespace tensorop
