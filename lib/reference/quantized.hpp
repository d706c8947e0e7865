#pragma once

#include <functional>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// (x - zero_point) * scale, rounded to `result`. The zero point and the scale broadcast to x, or are absent.
Tensor dequantized(const Tensor& x, const Tensor& zero_point, const Tensor& scale, DType result);

/// What turns a product's sums into its result. Each tensor broadcasts to that, or is absent.
struct Requantization {
  Tensor bias;
  Tensor a_scale;
  Tensor b_scale;
  Tensor y_scale;
  Tensor y_zero;
  float alpha = 1;
};

/// `sums` is a range of `output`, as whole numbers in f64. They wrap to i32.
Answer requantized(const Tensor& sums, const Requantization& with, const TensorInfo& output, Range range);

/// Quantises an f32 answer. An element may be 1 off where the answer's own bound reaches a tie. Other tools
/// may also round numbers as large as `folded`, as they fold the zero points into one addend.
Answer quantized(const Answer& real, double scale, double zero_point, DType result, double folded);

/// ONNX's DynamicQuantizeLinear.
std::vector<Answer> dynamically_quantized(const Tensor& x);

}  // namespace tensorop::reference
