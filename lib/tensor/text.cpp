#include "tensor/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

namespace tensorop {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::optional<double> parse_with_strtod(std::string_view text) {
  if (text.empty() || text.starts_with('+') || text.find_first_of("xX \t\n\v\f\r") != std::string_view::npos)
    return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const double number = std::strtod(terminated.c_str(), &end);
  // A subnormal result is in range.
  const bool out_of_range = errno == ERANGE && (number == 0 || std::isinf(number));
  if (out_of_range || end != terminated.c_str() + terminated.size()) return std::nullopt;
  return number;
}

std::string fold_name(std::string_view name) {
  std::string folded;
  for (const unsigned char letter : name) {
    if (letter != '_') folded += static_cast<char>(std::tolower(letter));
  }
  return folded;
}

std::string nearest_name(std::string_view name, std::span<const std::string> known) {
  const std::string typed = fold_name(name);
  const auto distance = [&](const std::string& candidate) {
    const std::string folded = fold_name(candidate);
    // A name cut short ("kernel") is nearer to its full form than the count of edits says.
    const bool abbreviates = typed.size() >= 3 && folded.starts_with(typed);
    return std::pair(!abbreviates, edit_distance(typed, folded));
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  return nearest == known.end() ? "" : *nearest;
}

std::string printable(std::string_view text, std::size_t limit) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // U+0080 to U+009F are control characters too.
    if ((byte & 0xe0) == 0x80 && result.ends_with('\xc2')) {
      result.pop_back();
      result += fmt::format("\\u{:04x}", byte);
      continue;
    }
    const bool inside_a_character = (byte & 0xc0) == 0x80 && result.size() < limit + 3;
    if (result.size() >= limit && !inside_a_character) return result + "...";
    result += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return result;
}

std::string format_seconds(double seconds) {
  const auto three_digits = [](double value, std::string_view unit) {
    return fmt::format("{:.{}f} {}", value, (value < 9.995 ? 1 : 0) + (value < 99.95 ? 1 : 0), unit);
  };
  if (seconds < 0.9995e-3) return three_digits(seconds * 1e6, "us");
  return seconds < 0.9995 ? three_digits(seconds * 1e3, "ms") : three_digits(seconds, "s");
}

std::string name_ending(std::string_view name, std::size_t limit) {
  if (name.size() <= limit) return printable(name, 4 * limit);
  name.remove_prefix(name.size() - limit + 3);
  while (!name.empty() && (name.front() & 0xc0) == 0x80) name.remove_prefix(1);
  return "..." + printable(name, 4 * limit);
}

}  // namespace tensorop
