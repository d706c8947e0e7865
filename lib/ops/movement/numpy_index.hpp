#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tensorop {

/// One of the comma-separated parts of x[...].
struct IndexEntry {
  enum class Kind { range, position, ellipsis, new_axis };
  Kind kind = Kind::range;
  std::optional<std::int64_t> begin;  ///< Also the position.
  std::optional<std::int64_t> end;
  std::int64_t step = 1;
};

/// Reads NumPy's basic indexing: integers, slices, `...` and `None`. Throws `bad_input` for anything else.
std::vector<IndexEntry> parse_numpy_index(std::string_view text);

}  // namespace tensorop
