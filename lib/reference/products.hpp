#pragma once

#include <optional>

#include "reference/answer.hpp"
#include "reference/pool.hpp"
#include "reference/tile_product.hpp"

namespace tensorop::reference {

struct MatrixProduct {
  Shape a;  ///< As stored, with at least two axes. Those before the last two broadcast to `batch`.
  Shape b;
  Shape batch;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
  std::optional<DType> result;  ///< If it is not a's type.
};

/// alpha * a b + beta * c, where c, if there is one, broadcasts to one matrix of the result.
Answer multiply(const MatrixProduct& form, const Tensor& a, const Tensor& b, const Tensor* c, Range range);

/// The same, for a b that is decoded as it is read.
Answer multiply(const MatrixProduct& form, const Tensor& a, const PanelReader& b, const Tensor* c,
                Range range);
/// The sums of the terms of a b, as they are before alpha.
std::vector<double> sums_of_terms(const MatrixProduct& form, const Tensor& a, const PanelReader& b,
                                  Terms terms, Range range);

/// One matrix of a tensor, transposed or not.
PanelReader matrix_of(const Tensor& tensor, const Shape& shape, bool transposed, const Shape& batch = {},
                      std::int64_t place = 0);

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
