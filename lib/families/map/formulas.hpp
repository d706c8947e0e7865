#pragma once

// Scalar formulas, in the expressions that OpenCL C and GLSL have in common once their preludes are in.

#include <string>
#include <string_view>

#include "tensor/dtype.hpp"

namespace tensorop {

/// The value of an element's bits, in the type that is computed with: float, double, int, uint, long or
/// ulong.
std::string value_of(DType type, std::string_view bits);

/// The type that this one is computed in, as a stored type: f32, f64, u32 or u64.
constexpr DType computed_type(DType type) {
  if (is_float(type)) return type == DType::f64 ? DType::f64 : DType::f32;
  return size_of(type) == 8 ? DType::u64 : DType::u32;
}

/// A finite number as a constant of the float type that `type` is computed in.
std::string real_literal(DType type, double number);

/// The bits of a computed value, rounded once or wrapped to the type.
std::string bits_of(DType type, std::string_view value);

}  // namespace tensorop
