#pragma once

// Where the windows of a pool or a convolution lie, by ONNX's rules.

#include <cstdint>
#include <vector>

#include "families/window/problem.hpp"
#include "ops/params.hpp"

namespace tensorop {

/// The schemas of strides, pads, auto_pad and dilations.
std::vector<ParamSchema> window_params();

/// Reads those parameters, and places windows of `kernel` taps along axes of `extents`.
std::vector<WindowAxis> place_windows(Params& params, const Shape& extents, const Shape& kernel,
                                      bool ceil_mode, bool may_be_small = false);

/// The same for a transposed convolution, which also has output_padding and output_shape.
std::vector<WindowAxis> spread_windows(Params& params, const Shape& extents, const Shape& kernel);

/// Refuses an axis on which some window holds only padding. `position` is for the message.
void require_input_in_every_window(const WindowAxis& axis, std::size_t position);

/// How many input positions lie under at least one window.
std::int64_t positions_read(const WindowAxis& axis);

}  // namespace tensorop
