#pragma once

#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// One result from two elements of the same type.
using BinaryFunction = Bits (*)(DType type, Bits left, Bits right);

/// Applies `function` to two tensors that broadcast to the output's shape.
Tensor binary(BinaryFunction function, const Tensor& left, const Tensor& right, const TensorInfo& output,
              Range range);

/// |left - right|; integers saturate.
Bits absdiff(DType type, Bits left, Bits right);

}  // namespace tensorop::reference
