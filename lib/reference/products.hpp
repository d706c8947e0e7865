#pragma once

#include "reference/answer.hpp"
#include "reference/pool.hpp"

namespace tensorop::reference {

struct MatrixProduct {
  Shape a;  ///< As stored, with at least two axes. Those before the last two broadcast to `batch`.
  Shape b;
  Shape batch;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
};

/// alpha * a b + beta * c, where c, if there is one, broadcasts to one matrix of the result.
Answer multiply(const MatrixProduct& form, const Tensor& a, const Tensor& b, const Tensor* c, Range range);

struct Convolution {
  std::vector<PoolAxis> axes;
  std::int64_t groups = 1;
  std::int64_t input_channels = 1;  ///< In one group.
  std::int64_t output_channels = 1;
  bool channels_last = false;
  bool transposed = false;
};

/// ONNX's Conv, whose padding is zeros, or ConvTranspose.
Answer convolve(const Convolution& form, const Tensor& input, const Tensor& weights, const Tensor* bias,
                Range range);

}  // namespace tensorop::reference
