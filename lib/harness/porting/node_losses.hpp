#pragma once

#include "editing/float_plan.hpp"
#include "harness/compare/closeness.hpp"
#include "harness/models/plain_run.hpp"

namespace tensorop {

/// What one node loses in the narrow type, against itself in the wide one from the same inputs.
struct NodeLoss {
  Closeness closeness;
  /// The greatest magnitudes, which are measured only where it loses much.
  double largest_input = 0;
  double largest_output = 0;

  [[nodiscard]] bool overflows() const { return closeness.overflows > 0; }
};

using NodeLosses = std::unordered_map<const Node*, NodeLoss>;

/// The least signal-to-noise ratio that rounding to the type explains by itself.
double snr_of_rounding(DType type);

/// Runs the model once in the wide type, with its masks clamped, and each node beside that in the narrow one.
void add_losses(const FloatForms& forms, const std::unordered_set<Slot>& masks, const ModelInputs& inputs,
                const RunPlace& place, NodeLosses& losses);

}  // namespace tensorop
