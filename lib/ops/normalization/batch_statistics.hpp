#pragma once

#include "ops/common.hpp"

namespace tensorop {

/// Completes a batch_normalization in training mode, whose inputs are valid and whose first output is set.
/// The channels are the middle of `split`.
void define_by_batch_statistics(const AxisSplit& split, double epsilon, double momentum,
                                Operation& operation);

}  // namespace tensorop
