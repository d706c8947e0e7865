#include "tensor/scalar.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "tensor/narrow_floats.hpp"

namespace tensorop {
namespace {

constexpr int double_fraction_bits = 52;
constexpr int double_bias = 1023;

double f16_value(Bits bits) {
  const Bits exponent = (bits >> 10) & 0x1f;
  const Bits fraction = bits & 0x3ff;
  const Bits sign = (bits & 0x8000) << 48;
  if (exponent == 0) {
    return std::bit_cast<double>(sign | std::bit_cast<Bits>(static_cast<double>(fraction) * 0x1p-24));
  }
  const Bits wide_exponent = exponent == 0x1f ? 0x7ff : exponent + double_bias - 15;
  return std::bit_cast<double>(sign | wide_exponent << double_fraction_bits | fraction << 42);
}

// Straight from the double: going through float would round twice.
template <int FractionBits>
Bits round_to_16_bits(double value) {
  constexpr int bias = (1 << (14 - FractionBits)) - 1;
  constexpr Bits infinity = Bits{0x7fff} >> FractionBits << FractionBits;
  const auto wide = std::bit_cast<Bits>(value);
  const Bits sign = (wide >> 48) & 0x8000;
  if (std::isnan(value)) return sign | infinity | Bits{1} << (FractionBits - 1);

  const int exponent = static_cast<int>((wide >> double_fraction_bits) & 0x7ff) - double_bias + bias;
  const int dropped = double_fraction_bits - FractionBits + std::max(0, 1 - exponent);
  if (dropped > double_fraction_bits + 1) return sign;
  constexpr Bits hidden_one = Bits{1} << double_fraction_bits;
  const Bits significand = (wide & (hidden_one - 1)) | hidden_one;
  const Bits rounded =
      (significand + (Bits{1} << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;
  // The hidden one, and a carry from rounding, add themselves to the exponent.
  return sign | std::min(infinity, (static_cast<Bits>(std::max(exponent - 1, 0)) << FractionBits) + rounded);
}

}  // namespace

double other_to_double(DType type, Bits bits) {
  switch (type) {
    case DType::f16:
      return f16_value(bits);
    case DType::bf16:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case DType::f64:
      return std::bit_cast<double>(bits);
    case DType::boolean:
      return bits != 0 ? 1 : 0;
    default:
      if (is_float(type)) return narrow_value(type, bits);
      return is_signed_integer(type) ? static_cast<double>(to_signed(type, bits)) : static_cast<double>(bits);
  }
}

Bits other_float_bits(DType type, double value) {
  static_assert(std::numeric_limits<float>::is_iec559, "narrowing must round, and overflow to infinity");
  switch (type) {
    case DType::f16:
      return round_to_16_bits<10>(value);
    case DType::bf16:
      return round_to_16_bits<7>(value);
    default:
      return is_narrow(type) ? narrow_bits(type, value, false) : std::bit_cast<Bits>(value);
  }
}

bool is_in_range(DType type, double value) {
  if ((type == DType::f4e2m1 && !(std::abs(value) < 7)) || (type == DType::f8e8m0 && value < 0)) return false;
  const double stored = to_double(type, float_bits(type, value));
  return std::isinf(stored) == std::isinf(value) && std::isnan(stored) == std::isnan(value);
}

}  // namespace tensorop
