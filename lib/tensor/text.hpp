#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tensorop {

/// "512 B", "1.5 MiB".
std::string format_bytes(std::int64_t bytes);

/// "12.3 us", "4.56 ms", "1.20 s".
std::string format_seconds(double seconds);

/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// Lower case, without underscores: the form in which `MaxPool` and `max_pool` are equal.
std::string fold_name(std::string_view name);

/// The known name that is the fewest edits away, or "" if none is known.
std::string nearest_name(std::string_view name, std::span<const std::string> known);

/// The number that is the whole of `text`, if the type holds it.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Spells out control characters, those of bidirectional text, and invisible ones. Line feeds and tabs stay,
/// and JSON stays JSON.
std::string without_controls(std::string_view text);

/// Someone else's text, made fit for a message: the same on one line, and cut at about `limit` bytes.
std::string printable(std::string_view text, std::size_t limit = 80);

/// A word as a shell reads it back, in characters that can be shown and copied.
std::string shell_quoted(std::string_view word);

/// As `printable`, but cut at the start, since the ends of layers' names tell them apart.
std::string name_ending(std::string_view name, std::size_t limit);

}  // namespace tensorop
