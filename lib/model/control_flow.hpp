#pragma once

#include "model/interpreter.hpp"
#include "model/node_calls.hpp"

namespace tensorop {

/// Runs the nodes that are no operation: If, Loop, Scan and SequenceMap itself, and the others through their
/// own files.
class ControlFlow {
 public:
  ControlFlow(Interpreter& interpreter, const Node& node, Visitor& visitor)
      : interpreter_(interpreter), node_(node), visitor_(visitor), calls_(node, visitor) {}

  /// Throws MissingValue if the outputs cannot be had.
  std::vector<ModelValue> run(std::span<const ModelValue> inputs);

 private:
  using Values = std::vector<ModelValue>;

  [[nodiscard]] const Graph& body() const { return *node_.graphs.at("body"); }
  Values run_graph(const std::string& name, std::span<const ModelValue> inputs);
  ModelValue slice(const ModelValue& whole, std::size_t axis, std::int64_t position);
  /// The types and shapes of the body's outputs, had it run.
  std::vector<TensorInfo> unrun_outputs(std::span<const ModelValue> inputs);
  /// Appends to `state` the body's last outputs, each stacked over the rounds along its entry in `axes`.
  /// `first_inputs` are what the body has in its first round.
  void add_scan_outputs(Values& state, std::vector<Values> scanned, const Shape& axes,
                        std::span<const ModelValue> first_inputs);
  Values loop(std::span<const ModelValue> inputs);
  Values scan(std::span<const ModelValue> inputs, const std::string& directions,
              std::optional<std::int64_t> steps = std::nullopt);
  Values scan_batch(std::span<const ModelValue> inputs);
  Values map_sequences(std::span<const ModelValue> inputs);

  Interpreter& interpreter_;
  const Node& node_;
  Visitor& visitor_;
  NodeCalls calls_;
};

}  // namespace tensorop
