#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "reference/elementwise.hpp"

namespace tensorop::reference {

/// From an element of each input, and then the constants, to one of the result's type. Surplus high bits
/// of the result are dropped.
using ElementFunction = std::function<Bits(std::span<const Element> x, DType result)>;

const ElementFunction& element_function(std::string_view name);

}  // namespace tensorop::reference
