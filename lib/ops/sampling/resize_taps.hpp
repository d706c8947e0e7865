#pragma once

#include "families/resize/problem.hpp"
#include "reference/resize.hpp"

namespace tensorop {

/// The input positions and weights behind each output position of one axis.
ResizeAxis resize_taps(const reference::Resizing& resizing, const reference::ResizedAxis& axis);

/// The most inputs along an axis that one output is made of.
std::int64_t most_resize_taps(const reference::Resizing& resizing, const reference::ResizedAxis& axis);

}  // namespace tensorop
