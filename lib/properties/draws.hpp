#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/request.hpp"
#include "properties/dice.hpp"

namespace tensorop {

/// Draws calls that share a type and the parameters which kernels compile in, and differ in shape.
/// Some of them may be invalid.
using ShapeDrawer = std::function<Request(Dice&)>;

struct Theme {
  std::string name;
  int weight = 1;  ///< Its share of all draws.
  std::function<ShapeDrawer(Dice&)> draw;
};

/// Between them, these reach every operator and parameter.
std::vector<Theme> all_themes();

/// Overwrites some of a tensor with what uniform numbers lack: ties, extremes, NaN, infinities, zeros of both
/// signs and subnormals. With `any_bits`, floats may be any pattern at all.
void add_awkward_values(Tensor& tensor, Dice& dice, bool any_bits);

}  // namespace tensorop
