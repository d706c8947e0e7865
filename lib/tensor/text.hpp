#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tensorop {

/// "512 B", "1.5 MiB".
std::string format_bytes(std::int64_t bytes);

/// Lower case, without underscores: the form in which `MaxPool` and `max_pool` are equal.
std::string fold_name(std::string_view name);

/// The known name that is the fewest edits away, or "" if none is known.
std::string nearest_name(std::string_view name, std::span<const std::string> known);

}  // namespace tensorop
