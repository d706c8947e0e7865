#include "tensor/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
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

// Those that a terminal obeys, those that reorder text, and those that show nothing.
bool is_control(char32_t point) {
  constexpr std::array<std::pair<char32_t, char32_t>, 18> ranges{{{0, 0x1f},
                                                                  {0x7f, 0x9f},
                                                                  {0xad, 0xad},
                                                                  {0x34f, 0x34f},
                                                                  {0x61c, 0x61c},
                                                                  {0x115f, 0x1160},
                                                                  {0x17b4, 0x17b5},
                                                                  {0x180e, 0x180e},
                                                                  {0x200b, 0x200f},
                                                                  {0x2028, 0x202e},
                                                                  {0x2060, 0x206f},
                                                                  {0x3164, 0x3164},
                                                                  {0xfeff, 0xfeff},
                                                                  {0xffa0, 0xffa0},
                                                                  {0xfff0, 0xfffb},
                                                                  {0x1bca0, 0x1bca3},
                                                                  {0x1d173, 0x1d17a},
                                                                  {0xe0000, 0xe0fff}}};
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return point >= range.first && point <= range.second; });
}

/// The first character and its length. A byte that starts none stands for itself, as U+FFFD.
std::pair<char32_t, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return {0xfffd, 1};
  char32_t point = lead & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0U) != 0x80) return {0xfffd, 1};
    point = point << 6U | (next & 0x3fU);
  }
  return {point, length};
}

// In forms that JSON reads too, for all that a JSON writer leaves as it is.
std::string spelt_out(std::uint32_t point) {
  if (point < ' ') return fmt::format("\\x{:02x}", point);
  if (point < 0x10000) return fmt::format("\\u{:04x}", point);
  return spelt_out(0xd7c0 + (point >> 10U)) + spelt_out(0xdc00 + (point & 0x3ffU));
}

std::string as_json_escape(std::string_view character) {
  return spelt_out(first_character(character).first);
}

// The shell prints the bytes, between two stretches in single quotes.
std::string as_shell_escape(std::string_view character) {
  std::string octal;
  for (const unsigned char byte : character) octal += fmt::format("\\{:03o}", byte);
  return fmt::format(R"sh('"$(printf '{}')"')sh", octal);
}

std::string escaped(std::string_view text, std::string_view kept, std::size_t limit,
                    std::string (*spell)(std::string_view character) = as_json_escape) {
  std::string result;
  while (!text.empty()) {
    if (result.size() >= limit) return result + "...";
    const auto [point, length] = first_character(text);
    const bool stays = (point >= ' ' && point < 0x7f) || !is_control(point) ||
                       kept.find(text.front()) != std::string_view::npos;
    stays ? result.append(text.substr(0, length)) : result.append(spell(text.substr(0, length)));
    text.remove_prefix(length);
  }
  return result;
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

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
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

std::string without_controls(std::string_view text) {
  return escaped(text, "\n\t", SIZE_MAX);
}

std::string printable(std::string_view text, std::size_t limit) {
  return escaped(text, "", limit);
}

std::string shell_quoted(std::string_view word) {
  const auto harmless = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=.,:/@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, harmless)) return std::string(word);
  std::string inside;
  for (const char letter : word) inside += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  // $(...) would drop a line feed.
  return "'" + escaped(inside, "\n", SIZE_MAX, as_shell_escape) + "'";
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
