#pragma once

// Fixed places in a few buffers for values whose lives are known.

#include <cstdint>
#include <span>
#include <vector>

namespace tensorop {

struct Lifetime {
  std::int64_t bytes = 0;
  std::size_t first = 0;  ///< The first launch that uses it, and the last.
  std::size_t last = 0;
};

struct ArenaPlan {
  std::vector<std::int64_t> arena_bytes;
  std::vector<std::size_t> arenas;  ///< Of the values.
};

/// Values share an arena only if no launch uses both. An arena holds one at a time, from its start: a launch
/// on sub-buffers costs NVIDIA's OpenCL tens of microseconds.
ArenaPlan plan_arenas(std::span<const Lifetime> values);

}  // namespace tensorop
