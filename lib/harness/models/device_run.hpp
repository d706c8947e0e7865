#pragma once

#include "harness/models/model_runner.hpp"
#include "harness/models/node_results.hpp"

namespace tensorop {

/// What a node loses by running in a narrow type, against the f32 reference from the same inputs.
struct NarrowLoss {
  const Node* node = nullptr;
  Closeness closeness;
};

/// Runs a model on the runner's first device, where its values stay from one node to the next.
class DeviceRun final : public Visitor {
 public:
  /// With a tolerance, each node is checked against the reference, from the inputs that the device had.
  DeviceRun(ModelRunner& runner, Walk& walk, std::optional<StatedTolerance> verify = std::nullopt);

  /// Hears of each of the main graph's values as a node makes it.
  std::function<void(Slot, const Value&)> on_value;
  /// Hears of each call, before it runs.
  std::function<void(const Node&, const Call&)> on_call;

  [[nodiscard]] const std::vector<CaseResult>& results() const { return results_.all(); }
  /// Of the nodes that ran in the narrow type, in their order. Without verifying, all lose nothing.
  [[nodiscard]] const std::vector<NarrowLoss>& losses() const { return losses_; }

  std::vector<Value> compute(const Node& node, const Call& call) override;
  void finish(const Node& node, NodeOutputs& outputs) override;

 private:
  std::vector<Value> run_and_check(const Node& node, const Call& call);
  std::vector<Value> run_narrow(const Node& node, const Call& call, Operation operation);

  ModelRunner& runner_;
  Walk& walk_;
  std::optional<StatedTolerance> verify_;
  Placement placement_;
  NodeResults results_;
  std::vector<NarrowLoss> losses_;
  std::unordered_map<const Node*, std::size_t> loss_places_;
};

/// The model's outputs, from the reference alone.
std::vector<NamedValue> reference_outputs(ModelRunner& runner, Walk walk);

}  // namespace tensorop
