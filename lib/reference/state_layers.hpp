#pragma once

// Layers that carry a state from one call to the next.

#include <span>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// The inputs are x, the weights, the bias and the past state, of which the last two may be absent. Output 0
/// is the convolution, and 1 the state after it.
Answer causal_convolution(std::span<const Tensor> inputs, bool swish, int output, Range range);

struct LinearAttention {
  std::int64_t batch = 1;
  std::int64_t steps = 1;
  std::int64_t heads = 1;  ///< Of keys and values.
  std::int64_t group = 1;  ///< Heads of queries for each of those.
  std::int64_t key_size = 1;
  std::int64_t value_size = 1;
  double scale = 1;
};

/// The inputs are the queries, keys, values, past state, decay and beta, of which the last three may be
/// absent. The rule follows from those that are there. Gives the output and the last state, each as `outputs`
/// describes it.
std::vector<Answer> linear_attention(const LinearAttention& form, std::span<const Tensor> inputs,
                                     std::span<const TensorInfo> outputs);

}  // namespace tensorop::reference
