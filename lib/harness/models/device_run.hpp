#pragma once

#include "harness/models/fusion_check.hpp"
#include "harness/models/whole_run_check.hpp"

namespace tensorop {

/// What a node loses by running in a narrow type, against the f32 reference from the same inputs.
struct NarrowLoss {
  const Node* node = nullptr;
  Closeness closeness;
};

/// Runs a model on the runner's first device, where its values stay from one node to the next.
class DeviceRun final : public Visitor {
 public:
  DeviceRun(ModelRunner& runner, Interpreter& interpreter);

  /// Has each node checked against the reference, from the inputs that the device had; and the reference go
  /// through the whole model from `start`.
  void verify(const StatedTolerance& tolerance, const Interpreter& start);
  /// In a fused model, also has each group checked against the nodes that it stands for.
  void verify_groups(ModelSetup& setup) { fusion_.emplace(setup); }
  /// After the run, as WholeRunCheck::judge. Nothing without verifying.
  std::vector<Closeness> judge_outputs(std::optional<double> least_snr);

  /// Hears of each of the main graph's values as a node makes it.
  std::function<void(Slot, const Value&)> on_value;
  /// Hears of the values inside one of those nodes, from its last round, once it has ended.
  std::function<void(const Node&, Slot, const Value&)> on_inner_value;
  /// Hears of each call, before it runs.
  std::function<void(const Node&, const Call&)> on_call;

  [[nodiscard]] const std::vector<CaseResult>& results() const { return results_.all(); }
  /// Of the nodes that ran in the narrow type, in their order. Without verifying, all lose nothing.
  [[nodiscard]] const std::vector<NarrowLoss>& losses() const { return losses_; }

  std::vector<Value> compute(const Node& node, const Call& call) override;
  void finish(const Node& node, NodeOutputs& outputs) override;
  void start(const Node& node) override;

 private:
  std::vector<Value> run_and_check(const Node& node, const Call& call);
  /// The value in another float type, or itself if it is not of the type `from`.
  Value cast(const Value& value, DType from, DType to);
  std::vector<Value> run_narrow(const Node& node, const Call& call, Operation operation);

  ModelRunner& runner_;
  Interpreter& interpreter_;
  std::optional<StatedTolerance> verify_;
  std::optional<WholeRunCheck> whole_;
  std::optional<FusionCheck> fusion_;
  CallRunner calls_;
  NodeResults results_;
  std::vector<NarrowLoss> losses_;
  std::unordered_map<const Node*, std::size_t> loss_places_;
  std::map<Slot, Value> inner_values_;
};

}  // namespace tensorop
