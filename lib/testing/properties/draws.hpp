#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/cases/request.hpp"
#include "testing/properties/generator.hpp"

namespace tensorop {

/// Draws calls that share a type and the parameters which kernels compile in, and differ in shape.
/// Some of them may be invalid.
using ShapeDrawer = std::function<Request(Generator&)>;

struct Theme {
  std::string name;
  int weight = 1;  ///< Its share of all draws.
  std::function<ShapeDrawer(Generator&)> draw;
};

/// One or more for each operator that rearranges, resizes, reduces or normalises. Their drawers take short,
/// middling and very long axes in turn.
std::vector<Theme> axis_themes();

/// Matrix products and convolutions, with sizes round the tiles' and sums of more than 100,000 terms.
std::vector<Theme> product_themes();

/// One for each operator that makes a tensor, selects, scatters or samples at given coordinates.
std::vector<Theme> selection_themes();

/// Attention, einsum, recurrent layers and Fourier transforms.
std::vector<Theme> sequence_themes();

std::vector<Theme> quantized_themes();

/// Running products, determinants, losses, and normalisations over any axes.
std::vector<Theme> statistics_themes();

/// Products with weights in blocks, and the example of each of ONNX Runtime's operators, whose parameters
/// scripts/models/try_runtime_operators.py draws.
std::vector<Theme> runtime_themes();

/// Between them, these reach every operator.
std::vector<Theme> all_themes();

/// Overwrites some of a tensor with what uniform numbers lack: ties, extremes, NaN, infinities, zeros of both
/// signs and subnormals. With `any_bits`, floats may be any pattern at all.
void add_awkward_values(Tensor& tensor, Generator& generator, bool any_bits);

}  // namespace tensorop
