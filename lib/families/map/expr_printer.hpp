#pragma once

// Gives a launch an Expr, as the body of a function. portable/map/formulas.inc is the kernels' side of it.

#include <span>
#include <string_view>

#include "families/map/expr.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// Defines FORMULA as statements that return the result's bits, from the bits in `inputs[i]`. Both are uint2.
/// Throws `unsupported` where the device cannot compute in one of the types. A formula that is `linked` to
/// another kernel leaves that kernel's arithmetic as it is, and its own steps may be contracted.
void define_formula(const Expr& expr, bool linked, const Features& features, LaunchBuilder& launch);

bool has_several_steps(const Expr& expr);
/// Whether it takes more than plain arithmetic.
bool is_long(const Expr& expr);

/// Whether one launch gives each of the expression's steps the bits that a launch of its own would. It has
/// one float type to compute in, and one accuracy of its functions.
bool keeps_bits_of_steps(const Expr& expr);

/// Defines ACTIVATIONS as statements that return function number `which` of `x`. Each function has one input,
/// whose type is the kernel's Real. Its result is a Real too, which the kernel rounds when it stores it.
void define_activations(std::span<const Expr> functions, const Features& features, LaunchBuilder& launch);

}  // namespace tensorop
