#pragma once

#include <string>

#include "harness/compare/compare.hpp"

namespace tensorop {

/// Points out tensors that seem to differ only in layout, such as NCHW against NHWC. Else gives "".
std::string layout_hint(const Comparison& comparison, const TensorReader& actual,
                        const TensorReader& expected);

}  // namespace tensorop
