#pragma once

#include <optional>
#include <span>

#include "reference/answer.hpp"

namespace tensorop::reference {

struct ClassLoss {
  bool takes_logits = false;  ///< Whether a log_softmax over the classes comes first.
  bool reduces = true;
  bool averages = true;  ///< Whether the sum is divided by that of the targets' weights.
  std::optional<std::int64_t> ignored;
};

/// The inputs are scores of [batch, classes, ...], targets, and perhaps a weight for each class.
Answer class_losses(const ClassLoss& form, std::span<const Tensor> inputs, Range range);

}  // namespace tensorop::reference
