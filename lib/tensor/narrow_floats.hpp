#pragma once

// The floats of 8 and 4 bits, as ONNX defines them.

#include "tensor/scalar.hpp"

namespace tensorop {

/// How f8e8m0, which has only powers of two, rounds. As narrow_floats.inc numbers them.
enum class PowerRounding { nearest, up, down };

struct NarrowFormat {
  int mantissa_bits = 0;
  int bias = 0;
  Bits greatest = 0;  ///< The greatest finite number. Beyond it is an infinity, if there is one.
  Bits sign = 0;
  Bits nan = 0;  ///< Where it equals `sign`, there is no -0.
};

constexpr NarrowFormat format_of(DType type) {
  switch (type) {
    case DType::f8e4m3fn:
      return {3, 7, 0x7e, 0x80, 0x7f};
    case DType::f8e4m3fnuz:
      return {3, 8, 0x7f, 0x80, 0x80};
    case DType::f8e5m2:
      return {2, 15, 0x7b, 0x80, 0x7e};
    case DType::f8e5m2fnuz:
      return {2, 16, 0x7f, 0x80, 0x80};
    case DType::f8e8m0:
      return {0, 127, 0xfe, 0, 0xff};
    default:
      return {1, 1, 0x7, 0x8, 0};
  }
}

double narrow_value(DType type, Bits bits);

/// Rounds to nearest even. What is too large becomes the greatest number if it `saturates`, and otherwise an
/// infinity or a NaN. f4e2m1 has neither: it always saturates, and a NaN becomes -0. f8e8m0 drops the sign.
Bits narrow_bits(DType type, double value, bool saturates, PowerRounding rounding = PowerRounding::nearest);

}  // namespace tensorop
