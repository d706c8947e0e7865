#include "ops/normalization/affine.hpp"

#include <algorithm>

#include "families/copy/problem.hpp"

namespace tensorop {
namespace {

// 0 along the axes that it is broadcast over.
Shape strides_within(const Shape& data, const Shape& shape) {
  Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), data.size() - shape.size(), 0);
  return strides;
}

}  // namespace

Affine affine_over(const Shape& data, DType type, const std::vector<Shape>& shapes, Lowering& lowering,
                   std::vector<ValueId>& reads) {
  // Both are read as vectors over the axes from the first along which either varies to the last.
  std::size_t first = data.size();
  std::size_t end = 0;
  for (const Shape& shape : shapes) {
    const Shape strides = strides_within(data, shape);
    for (std::size_t axis = 0; axis < data.size(); ++axis) {
      if (strides[axis] == 0) continue;
      first = std::min(first, axis);
      end = std::max(end, axis + 1);
    }
  }
  first = std::min(first, end);

  const Affine affine{type, product(std::span(data).subspan(first, end - first)),
                      product(std::span(data).subspan(end)), shapes.size() > 1};
  int input = 0;
  for (const Shape& shape : shapes) {
    const ValueId given = ValueId::input(++input);
    const bool whole = product(shape) == affine.size;
    reads.push_back(whole ? given : lowering.add_temporary({type, {affine.size}}));
    if (whole) continue;
    CopyProblem expand{size_of(type), product(shape)};
    const Shape strides = strides_within(data, shape);
    for (std::size_t axis = first; axis < end; ++axis)
      expand.axes.push_back({data[axis], strides[axis], data[axis]});
    lowering.steps.push_back({expand, {given}, {reads.back()}});
  }
  return affine;
}

}  // namespace tensorop
