#pragma once

#include "reference/answer.hpp"

namespace tensorop::reference {

/// ONNX's RotaryEmbedding of the first `rotated` elements of each head.
Answer rotate(std::span<const Tensor> inputs, std::int64_t head_size, std::int64_t rotated, bool interleaved,
              Range range);

}  // namespace tensorop::reference
