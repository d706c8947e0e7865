#pragma once

#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// The flat index in `input` of the element that broadcasting puts at `index` of `output`.
std::int64_t broadcast_index(std::int64_t index, const Shape& output, const Shape& input);

/// One result from two elements of the same type.
using BinaryFunction = Bits (*)(DType type, Bits left, Bits right);

/// Applies `function` to two tensors that broadcast to the output's shape.
Tensor binary(BinaryFunction function, const Tensor& left, const Tensor& right, const TensorInfo& output,
              Range range);

/// |left - right|; integers saturate.
Bits absdiff(DType type, Bits left, Bits right);

}  // namespace tensorop::reference
