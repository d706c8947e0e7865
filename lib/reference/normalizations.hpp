#pragma once

#include <functional>

#include "reference/answer.hpp"
#include "reference/lines.hpp"

namespace tensorop::reference {

/// What a normalisation does to each value of one line.
using LineFunction = std::function<Estimate(double)>;
using Normalization = std::function<LineFunction(const Line<double>& line)>;

Normalization softmax(bool logarithm);
/// `addend` is added to the deviation, after `epsilon` to the variance.
Normalization standardization(double epsilon, DType type, double addend = 0);
Normalization rms_normalization(double epsilon);
Normalization lp_normalization(int p);

/// A scale, and perhaps a bias, that broadcast to the input when given these shapes.
struct ScaleAndBias {
  const Tensor* scale = nullptr;
  Shape scale_shape;
  const Tensor* bias = nullptr;
  Shape bias_shape;
};

Answer normalize(const Normalization& normalization, const Tensor& input, const Lines& lines,
                 const ScaleAndBias& affine, DType result, Range range);

/// Each line's mean, or 1 / sqrt(variance + epsilon).
Answer line_means(const Tensor& input, const Lines& lines, DType result, Range range);
Answer inverse_deviations(const Tensor& input, const Lines& lines, double epsilon, DType result, Range range);

/// The inputs are x, scale, bias, mean and variance.
Answer batch_normalization(std::span<const Tensor> inputs, double epsilon, Range range);

/// `momentum` of the way from each line's mean, or its variance, to the one in `earlier`.
Answer running_moments(const Tensor& input, const Lines& lines, const Tensor& earlier, double momentum,
                       bool variances, Range range);

struct LocalResponse {
  std::int64_t size = 1;
  double alpha = 0;
  double beta = 0;
  double bias = 0;
};

Answer local_response_normalization(const Tensor& input, const LocalResponse& response, Range range);

}  // namespace tensorop::reference
