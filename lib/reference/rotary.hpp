#pragma once

#include "reference/answer.hpp"

namespace tensorop::reference {

/// ONNX's RotaryEmbedding of the first `rotated` elements of each head.
Answer rotate(std::span<const Tensor> inputs, std::int64_t head_size, std::int64_t rotated, bool interleaved,
              Range range);

/// One position's row of the cosines and the sines.
struct Angles {
  const Tensor& cosines;
  const Tensor& sines;
  std::int64_t row = 0;
  std::int64_t pairs = 0;
  bool interleaved = false;
};

/// An element of x that is in this column of its head, and belongs to one of the pairs.
Estimate turned(const Tensor& x, std::int64_t index, std::int64_t column, const Angles& angles);

}  // namespace tensorop::reference
