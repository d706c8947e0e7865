#pragma once

#include "model/sequences.hpp"

namespace tensorop {

/// One for each of a node's outputs; nothing where it could not be made. A sequence, and an optional value
/// that holds nothing, are TensorInfo::none().
using NodeOutputs = std::vector<std::optional<Value>>;

/// What is done with a model's nodes: running them on a device, testing or timing each.
class Visitor {
 public:
  virtual ~Visitor() = default;

  /// The outputs of one of a node's calls; none if they cannot be had. A Loop or a Scan makes many calls, and
  /// a Constant or an If none.
  virtual std::vector<Value> compute(const Node& node, const Call& call) = 0;
  /// Whether to go into a Loop or a Scan. If not, its outputs are missing.
  [[nodiscard]] virtual bool repeats() const { return true; }
  virtual void start(const Node& /*node*/) {}
  /// The interpreter goes on without the node's outputs, unless this throws. By default it does, naming the
  /// node.
  virtual void fail(const Node& node, const Error& error);
  /// After every node, also one that failed or lacked an input. It may replace the outputs.
  virtual void finish(const Node& /*node*/, NodeOutputs& /*outputs*/) {}
};

/// The same error, after the node's name.
Error naming_node(const Error& error, const Node& node);

/// A model's values, as its nodes make them and until their last use. A copy goes on from the same node.
class Interpreter {
 public:
  /// `spool` takes the initialisers that have to be unpacked. It and the model must outlive the interpreter.
  Interpreter(const Model& model, Spool& spool, std::uint64_t seed)
      : model_(&model), spool_(&spool), held_(model.values.size()), seed_(seed) {}

  void set_input(Slot slot, ModelValue input) { held_[slot] = std::move(input); }
  /// Nothing for a value that is not made yet, could not be, or has had its last use.
  const std::optional<ModelValue>& held(Slot slot);
  /// The same, for a tensor.
  std::optional<Value> value(Slot slot);

  [[nodiscard]] bool finished() const { return next_ == model_->graph.nodes.size(); }
  /// The tensors in the model's outputs, once it has finished.
  std::vector<NamedValue> results();
  /// Runs the main graph's next node.
  void step(Visitor& visitor) { run_node(model_->graph.nodes[next_++], visitor); }
  void run(Visitor& visitor) {
    while (!finished()) step(visitor);
  }

 private:
  friend class ControlFlow;

  /// None if the node's outputs cannot be had.
  std::vector<ModelValue> outputs_of(const Node& node, Visitor& visitor);
  void run_node(const Node& node, Visitor& visitor);
  /// Nothing for an output that could not be made.
  std::vector<std::optional<ModelValue>> run_graph(const Graph& graph, std::span<const ModelValue> inputs,
                                                   Visitor& visitor);

  const Model* model_;
  Spool* spool_;
  std::vector<std::optional<ModelValue>> held_;
  std::map<const Node*, ModelValue> constants_;  // Of subgraphs, so that a loop uploads them once.
  std::size_t next_ = 0;
  std::uint64_t seed_;  // Of the next random call.
};

}  // namespace tensorop
