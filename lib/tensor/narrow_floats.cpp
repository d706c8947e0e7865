#include "tensor/narrow_floats.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop {
namespace {

Bits power_bits(double size, bool saturates, PowerRounding rounding) {
  constexpr NarrowFormat format = format_of(DType::f8e8m0);
  if (std::isnan(size)) return format.nan;
  if (size < 0x1p-127) return saturates ? 0 : format.nan;
  const int exponent = std::ilogb(std::min(size, 0x1p128));
  const double digits = std::ldexp(size, -exponent);
  const bool rises =
      rounding == PowerRounding::up ? digits > 1 : rounding == PowerRounding::nearest && digits >= 1.5;
  const Bits bits = exponent + format.bias + (rises ? 1 : 0);
  return std::min(bits, saturates ? format.greatest : format.nan);
}

}  // namespace

double narrow_value(DType type, Bits bits) {
  const NarrowFormat format = format_of(type);
  const Bits size = bits & ~format.sign;
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (type == DType::f8e5m2 && size == format.greatest + 1) return sign * HUGE_VAL;
  if (size > format.greatest || (format.nan == format.sign && bits == format.nan)) return NAN;
  if (type == DType::f8e8m0) return std::ldexp(1, static_cast<int>(bits) - format.bias);
  const int exponent = std::max(static_cast<int>(size >> format.mantissa_bits), 1);
  const auto digits = static_cast<double>(size - (static_cast<Bits>(exponent - 1) << format.mantissa_bits));
  return sign * std::ldexp(digits, exponent - format.bias - format.mantissa_bits);
}

Bits narrow_bits(DType type, double value, bool saturates, PowerRounding rounding) {
  if (type == DType::f8e8m0) return power_bits(std::abs(value), saturates, rounding);
  const NarrowFormat format = format_of(type);
  const Bits sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return type == DType::f4e2m1 ? format.sign : sign | format.nan;
  const double size = std::min(std::abs(value), 0x1p20);
  const int exponent = std::max(std::ilogb(std::max(size, 0x1p-20)) + format.bias, 1);
  // The hidden one, and a carry from rounding, add themselves to the exponent.
  const Bits bits =
      (static_cast<Bits>(exponent - 1) << format.mantissa_bits) +
      static_cast<Bits>(std::nearbyint(std::ldexp(size, format.bias + format.mantissa_bits - exponent)));
  if (bits == 0 && format.nan == format.sign) return 0;
  return sign | std::min(bits, format.greatest + (saturates || type == DType::f4e2m1 ? 0 : 1));
}

}  // namespace tensorop
