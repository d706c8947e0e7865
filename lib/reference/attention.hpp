#pragma once

#include <optional>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// ONNX's Attention, whose tensors are [batch, heads, positions, size] or [batch, positions, heads * size].
struct Attention {
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t queries = 1;
  std::int64_t past = 0;
  std::int64_t keys = 1;  ///< With the past.
  std::int64_t head_size = 1;
  std::int64_t value_size = 1;
  double scale = 1;
  double softcap = 0;
  bool mask_first = false;
  bool causal = false;
  std::int64_t left = -1;
  std::int64_t right = -1;
  int scores_mode = 0;
  bool guards_masked = true;   ///< Whether a query without keys gives zeros, and not NaN.
  bool guards_nans = false;    ///< Whether one whose scores make NaN does.
  bool weighs_masked = false;  ///< Whether a masked key's value counts, with a weight of 0.
  bool adds_infinity = false;  ///< Whether a mask's -inf is added to a score, and does not replace it.
};

/// Any of the four outputs, from the inputs in ONNX's order.
Answer attend(const Attention& form, std::span<const Tensor> inputs, int output, Range range);

}  // namespace tensorop::reference
