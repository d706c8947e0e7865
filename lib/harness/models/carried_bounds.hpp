#pragma once

// Bounds for a value that lies some nodes after the last known ones. They come from running those nodes again
// on the reference, with every result moved within its own bound, and seeing how far each element then moves.
// So they follow the data: through masks, cancellation, ties, indices and loops.

#include "harness/models/bounds_trial.hpp"

namespace tensorop {

class CarriedBounds {
 public:
  /// `start` has the model's inputs, and `goldens` the other values that are known. Nothing runs until it
  /// must.
  CarriedBounds(ModelRunner& runner, Interpreter start, const NamedSources& goldens)
      : runs_(runner, std::move(start), goldens) {}

  /// Under what is stated, with the carried bounds for the rest. Nodes must come in the graph's order.
  Comparison compare(const NodeTensor& tensor, const TensorReader& actual, const TensorReader& given,
                     const StatedTolerance& stated);

 private:
  TensorReader with_our_choices(const NodeTensor& tensor, const TensorReader& golden);
  std::string why_extents_differ(const NodeTensor& tensor, const Tensor& centre);
  Comparison judge(const NodeTensor& tensor, const Tensor& centre, const Tensor& actual, const Tensor& golden,
                   const Tolerance& common, bool is_default);

  PerturbedRuns runs_;
};

}  // namespace tensorop
