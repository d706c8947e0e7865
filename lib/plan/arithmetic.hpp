#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "tensor/error.hpp"

namespace tensorop {

constexpr std::int64_t divide_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Never negative.
constexpr std::int64_t modulo(std::int64_t value, std::int64_t divisor) {
  return (value % divisor + divisor) % divisor;
}

/// The greatest power of two that is no more than `value`, or 1.
constexpr int floor_power_of_two(std::int64_t value) {
  return static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, INT32_MAX))));
}

/// The size of the pieces when `total` is cut as evenly as it can be into pieces of at most `most`.
constexpr std::int64_t even_piece(std::int64_t total, std::int64_t most) {
  return divide_up(total, divide_up(total, most));
}

/// The most elements, up to 16 bytes of them, that one aligned access can take where all offsets are
/// multiples of `period` elements.
constexpr int widest_lanes(int element_bytes, std::int64_t period) {
  return static_cast<int>(std::gcd(period, 16 / element_bytes));
}

/// Kernels index with 32-bit integers, and their last group runs a little past the end.
inline constexpr std::int64_t max_index = (std::int64_t{1} << 31) - (std::int64_t{1} << 24);

inline void require_indexable(std::int64_t count) {
  if (count > max_index) {
    throw unsupported("this needs indices up to {}, and the kernels' limit is {}", count, max_index);
  }
}

/// n / divisor is (high word of n * multiplier + n) >> shift, for every n below 2^31.
struct Reciprocal {
  std::uint32_t multiplier = 0;
  int shift = 0;

  explicit constexpr Reciprocal(std::uint64_t divisor) {
    while ((std::uint64_t{1} << shift) < divisor) ++shift;
    multiplier = static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - divisor) << 32) / divisor + 1);
  }
};

}  // namespace tensorop
