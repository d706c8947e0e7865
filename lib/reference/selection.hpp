#pragma once

// Wherever these compare elements, the zeros are equal, and so are all NaNs, which are the largest.

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// Values and indices.
std::vector<Answer> top_k(const Tensor& input, std::size_t axis, std::int64_t k, bool largest);

Tensor hardmax(const Tensor& input, std::size_t axis);
Tensor non_zero(const Tensor& input);
Tensor compress(const Tensor& input, const Tensor& condition, std::size_t axis);

/// Values, first indices, inverse indices and counts.
std::vector<Answer> unique(const Tensor& input, std::size_t axis, bool sorted);

struct Suppression {
  std::int64_t most = 0;
  float overlap_threshold = 0;
  std::optional<float> score_threshold;
  bool centered = false;
};

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, const Suppression& rule);

}  // namespace tensorop::reference
