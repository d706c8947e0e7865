#pragma once

#include "families/normalize/problem.hpp"

namespace tensorop {

/// Describes the operation's second input as a scale, and its third as a bias, and appends them to `reads`.
/// `shapes` has a shape for each that broadcasts to `data`. One that broadcasts between axes along which
/// either varies is first expanded, by a step that this adds to `lowering`.
Affine affine_over(const Shape& data, DType type, const std::vector<Shape>& shapes, Lowering& lowering,
                   std::vector<ValueId>& reads);

}  // namespace tensorop
