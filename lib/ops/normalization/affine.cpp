#include "ops/normalization/affine.hpp"

#include <algorithm>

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

Affine affine_over(const Shape& data, const Tensor& scale, const Shape& scale_shape, const Tensor* bias,
                   const Shape& bias_shape) {
  const Shape scale_strides = strides_within(data, scale_shape);
  const Shape bias_strides = strides_within(data, bias_shape);
  // The table covers the axes from the first along which either varies to the last.
  std::size_t first = data.size();
  std::size_t end = 0;
  for (std::size_t axis = 0; axis < data.size(); ++axis) {
    if (scale_strides[axis] == 0 && bias_strides[axis] == 0) continue;
    first = std::min(first, axis);
    end = axis + 1;
  }
  first = std::min(first, end);

  const TensorInfo table{scale.dtype(), {product(std::span(data).subspan(first, end - first))}};
  Affine affine{Tensor(table), Tensor(table), product(std::span(data).subspan(end))};
  // Adding -0 changes nothing, not even a zero's sign.
  const Bits no_bias = float_bits(table.dtype, -0.0);
  for (std::int64_t index = 0; index < table.shape[0]; ++index) {
    std::int64_t in_scale = 0;
    std::int64_t in_bias = 0;
    std::int64_t rest = index;
    for (std::size_t axis = end; axis-- > first; rest /= data[axis]) {
      in_scale += rest % data[axis] * scale_strides[axis];
      in_bias += rest % data[axis] * bias_strides[axis];
    }
    affine.scale.set_bits(index, scale.bits(in_scale));
    affine.bias.set_bits(index, bias != nullptr ? bias->bits(in_bias) : no_bias);
  }
  return affine;
}

}  // namespace tensorop
