#pragma once

#include <bit>
#include <cstdint>

#include "tensor/dtype.hpp"

namespace tensorop {

/// One element as stored, zero-extended.
using Bits = std::uint64_t;

// The two below, but for the commonest type, which they take without a call.
double other_to_double(DType type, Bits bits);
Bits other_float_bits(DType type, double value);

/// The value of an element of any type. Exact, except for integers beyond 2^53.
inline double to_double(DType type, Bits bits) {
  return type == DType::f32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                            : other_to_double(type, bits);
}

/// Rounds once, to nearest even, to a float type.
inline Bits float_bits(DType type, double value) {
  return type == DType::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                            : other_float_bits(type, value);
}

/// Whether a float type has that infinity or NaN, or a finite number to round to.
bool is_in_range(DType type, double value);

inline Bits one_of_type(DType type) {
  return is_float(type) ? float_bits(type, 1) : 1;
}

/// The value of an element of a signed integer type.
constexpr std::int64_t to_signed(DType type, Bits bits) {
  const int unused = 64 - width_of(type);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// The least and the greatest value of an integer type or bool.
constexpr std::int64_t lowest_of(DType type) {
  return is_signed_integer(type) ? INT64_MIN >> (64 - width_of(type)) : 0;
}
constexpr std::uint64_t highest_of(DType type) {
  if (type == DType::boolean) return 1;
  return mask_of(type) >> (is_signed_integer(type) ? 1 : 0);
}

}  // namespace tensorop
