#pragma once

// Scalar formulas, in the expressions that OpenCL C and GLSL have in common once their preludes are in.

#include <string>
#include <string_view>

#include "tensor/dtype.hpp"

namespace tensorop {

/// The value of an element's bits, in the type that is computed with: float, double, int, uint, long or
/// ulong.
std::string value_of(DType type, std::string_view bits);

/// The bits of a computed value, rounded once or wrapped to the type.
std::string bits_of(DType type, std::string_view value);

/// The body of an element-wise formula over values a, b and c of this type.
std::string element_formula(std::string_view name, DType type);

}  // namespace tensorop
