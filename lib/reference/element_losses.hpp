#pragma once

#include <span>
#include <string_view>

#include "reference/elementwise.hpp"

namespace tensorop::reference {

/// From an element function's operands and its result.
using ElementLoss = Loss (*)(std::span<const Element> x, double y);

/// Null for a function that every implementation gets right to a few roundings of the result.
ElementLoss element_loss(std::string_view name);

}  // namespace tensorop::reference
