#pragma once

#include <span>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

Tensor transpose(const Tensor& input, const std::vector<std::size_t>& permutation, Range range);

Tensor concat(std::span<const Tensor> inputs, std::size_t axis, const Shape& output, Range range);

/// Repeats the input, aligned at the last axis, until it fills the output's shape. That is tile, and expand.
Tensor repeat(const Tensor& input, const Shape& output, Range range);

/// `channels_first` is ONNX's CRD order.
Tensor depth_to_space(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range);
Tensor space_to_depth(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range);

Tensor gather(const Tensor& data, const Tensor& indices, std::size_t axis, const Shape& output, Range range);
Tensor gather_elements(const Tensor& data, const Tensor& indices, std::size_t axis, Range range);

}  // namespace tensorop::reference
