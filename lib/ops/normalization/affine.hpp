#pragma once

#include "families/normalize/problem.hpp"

namespace tensorop {

/// A scale and a bias, each seen under a shape that broadcasts to `data`, as the normalize family takes them.
/// `bias` may be null.
Affine affine_over(const Shape& data, const Tensor& scale, const Shape& scale_shape, const Tensor* bias,
                   const Shape& bias_shape);

}  // namespace tensorop
