#pragma once

#include "harness/models/perturbed_run.hpp"

namespace tensorop {

/// One tensor in an output of a main graph's node.
struct NodeTensor {
  const Node& node;
  Slot slot;
  std::size_t element = 0;         ///< Of a sequence.
  bool has_dumped_inputs = false;  ///< Whether all that the node reads is known, but for the dump's rounding.
  Goldens goldens;                 ///< Of all the node's outputs.
};

/// What a run varies.
enum class Varying {
  roundings,  ///< Moves each result within its bound. Run 0 is the reference's own.
  draws,      ///< Takes other random numbers.
  choices,    ///< Makes others where ONNX leaves them open.
  precision,  ///< Keeps f32 between 16-bit nodes. There is one such run.
  grids,      ///< Rounds 16-bit results as finely as their type does, but to other points.
  operands,   ///< Keeps f32, and leaves out the one of `small_operands` that has the run's number.
};

/// The first round's second half reverses the moves of its first, so that a tie is tried from both sides.
inline constexpr int runs_in_a_round = 8;
inline constexpr int most_runs = 4 * runs_in_a_round;

/// A model's runs, each of which starts when it is first asked for, and goes only as far as it must.
class PerturbedRuns {
 public:
  /// `start` has the model's inputs, and `goldens` the other values that are known.
  PerturbedRuns(ModelRunner& runner, Interpreter start, const NamedSources& goldens);

  PerturbedRun& run(Varying varying, int number);
  PerturbedRun& centre() { return run(Varying::roundings, 0); }
  /// Nothing if that run could not make it. Nodes must come in the graph's order.
  std::optional<Tensor> value_in(Varying varying, int number, const NodeTensor& tensor);

  [[nodiscard]] bool has_drawn() const { return shared_.has_drawn; }
  [[nodiscard]] bool has_chosen() const { return shared_.has_chosen; }
  [[nodiscard]] const std::vector<NodeOperand>& small_operands() const { return shared_.small_operands; }
  /// least_fault of the narrowest 16-bit type that the runs have computed in, or 0.
  [[nodiscard]] double narrow_fault() const { return shared_.least_fault; }

 private:
  PerturbedRun::Shared shared_;
  Interpreter start_;
  std::map<std::pair<Varying, int>, PerturbedRun> runs_;
};

}  // namespace tensorop
