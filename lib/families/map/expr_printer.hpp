#pragma once

// Gives a launch an Expr, as the body of a function. portable/map/formulas.inc is the kernels' side of it.

#include <span>
#include <string_view>

#include "families/map/expr.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// Defines FORMULA as statements that return the result's bits, from the bits in `inputs[i]`. Both are uint2.
/// Throws `unsupported` where the device cannot compute in one of the types.
void define_formula(const Expr& expr, const Features& features, LaunchBuilder& launch);

/// Defines ACTIVATIONS as statements that return function number `which` of `x`. Each function has one input,
/// whose type is the kernel's Real. Its result is a Real too, which the kernel rounds when it stores it.
void define_activations(std::span<const Expr> functions, const Features& features, LaunchBuilder& launch);

}  // namespace tensorop
