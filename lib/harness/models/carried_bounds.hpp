#pragma once

// Bounds for a value that lies some nodes after the last known ones. They come from running those nodes again
// on the reference, with every result moved within its own bound, and seeing how far each element then moves.
// So they follow the data: through masks, cancellation, ties, indices and loops.

#include "harness/models/perturbed_run.hpp"

namespace tensorop {

/// One tensor in an output of a main graph's node.
struct NodeTensor {
  const Node& node;
  Slot slot;
  std::size_t element = 0;  ///< Of a sequence.
};

class CarriedBounds {
 public:
  /// `start` has the model's inputs, and `goldens` the other values that are known. Nothing runs until it
  /// must.
  CarriedBounds(ModelRunner& runner, Interpreter start, const NamedSources& goldens);

  /// Under what is stated, with the carried bounds for the rest. Nodes must come in the graph's order.
  Comparison compare(const NodeTensor& tensor, const TensorReader& actual, const TensorReader& golden,
                     const StatedTolerance& stated);

 private:
  /// What a run varies. The roundings' run 0 is the reference's own.
  enum class Varying { roundings, draws };
  class Trial;

  PerturbedRun& run(Varying varying, int number);
  std::optional<Tensor> value_in(Varying varying, int number, const NodeTensor& tensor);
  std::string why_extents_differ(const NodeTensor& tensor, const Tensor& centre);

  PerturbedRun::Shared shared_;
  Interpreter start_;
  std::map<std::pair<Varying, int>, PerturbedRun> runs_;
};

/// What a comparison's `doubt` says of a value that follows from another runtime's random numbers.
inline constexpr std::string_view doubt_of_draws =
    "it depends on random numbers, which differ between runtimes; only its type and shape were checked";

}  // namespace tensorop
