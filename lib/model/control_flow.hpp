#pragma once

#include "model/node_calls.hpp"
#include "model/walk.hpp"

namespace tensorop {

/// Runs the nodes that are no operation: If, Loop, Scan and SequenceMap itself, and the others through their
/// own files.
class ControlFlow {
 public:
  ControlFlow(Walk& walk, const Node& node, Visitor& visitor)
      : walk_(walk), node_(node), visitor_(visitor), calls_(node, visitor) {}

  /// Throws MissingValue if the outputs cannot be had.
  std::vector<Held> run(std::span<const Held> inputs);

 private:
  using Values = std::vector<Held>;

  [[nodiscard]] const Graph& body() const { return *node_.graphs.at("body"); }
  Values run_graph(const std::string& name, std::span<const Held> inputs);
  Held slice(const Held& whole, std::size_t axis, std::int64_t position);
  /// The types and shapes of the body's outputs, had it run.
  std::vector<TensorInfo> unrun_outputs(std::span<const Held> inputs);
  /// Appends to `state` the body's last outputs, each stacked over the rounds along its entry in `axes`.
  /// `first_inputs` are what the body has in its first round.
  void add_scan_outputs(Values& state, std::vector<Values> scanned, const Shape& axes,
                        std::span<const Held> first_inputs);
  Values loop(std::span<const Held> inputs);
  Values scan(std::span<const Held> inputs, const std::string& directions,
              std::optional<std::int64_t> steps = std::nullopt);
  Values scan_batch(std::span<const Held> inputs);
  Values map_sequences(std::span<const Held> inputs);

  Walk& walk_;
  const Node& node_;
  Visitor& visitor_;
  NodeCalls calls_;
};

}  // namespace tensorop
