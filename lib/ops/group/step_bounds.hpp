#pragma once

// How far one step of a longer computation may be off.

#include <array>

#include "ops/operation.hpp"

namespace tensorop {

/// For each element, before its last rounding.
std::vector<double> own_bounds(const Operation& operation, const reference::Answer& answer,
                               const reference::Roundoffs& roundoffs);

/// The least and the greatest that an honest device may have for each element.
using Ends = std::array<Tensor, 2>;

/// A result that is `rounded` may land on either neighbour, however small its bound.
Ends ends_of(const Tensor& values, const std::vector<double>& bounds, bool rounded);

}  // namespace tensorop
