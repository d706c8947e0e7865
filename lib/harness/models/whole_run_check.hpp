#pragma once

#include "harness/models/model_runner.hpp"
#include "harness/models/node_results.hpp"

namespace tensorop {

/// Runs the reference through a model in step with a device. Each node may be right by itself while the
/// outputs are not: a last-bit difference can end in 0/0, and a narrow type can overflow.
class WholeRunCheck final : private Visitor {
 public:
  WholeRunCheck(ModelRunner& runner, Interpreter start) : runner_(runner), interpreter_(std::move(start)) {}

  /// Takes the device's outputs of the main graph's next node.
  void add(const Node& node, const NodeOutputs& outputs);

  /// How near each of the device's results is to the reference's. For one that is not finite where the
  /// reference's is, or that is below `least_snr`, it fails the node at which that began.
  std::vector<Closeness> judge(Interpreter& device, std::optional<double> least_snr, NodeResults& results);

 private:
  struct Made {
    const Node* node = nullptr;
    Closeness closeness;
  };
  using IsBad = std::function<bool(const Closeness&)>;

  std::vector<Value> compute(const Node& node, const Call& call) override;
  void finish(const Node& node, NodeOutputs& outputs) override;
  [[nodiscard]] Slot origin_of(Slot slot, const IsBad& is_bad) const;
  void blame(Slot slot, const NamedValue& output, const Closeness& closeness, std::optional<double> least_snr,
             NodeResults& results) const;

  ModelRunner& runner_;
  Interpreter interpreter_;
  NodeOutputs latest_;
  std::unordered_map<Slot, Made> made_;
};

}  // namespace tensorop
