#pragma once

#include <unordered_set>

#include "harness/compare/check.hpp"
#include "harness/models/carried_bounds.hpp"
#include "harness/models/dump_coverage.hpp"
#include "harness/models/fusion_check.hpp"
#include "harness/models/node_results.hpp"
#include "harness/models/saved_calls.hpp"

namespace tensorop {

struct LayerOptions {
  StatedTolerance tolerance;
  std::unordered_set<const Node*> selected;
  NamedSources goldens;           ///< Another runtime's values.
  std::optional<double> min_snr;  ///< If set, it is each node's whole verdict.
  FailureStore* failures = nullptr;
  SavedCases* saved_cases = nullptr;
  ModelSetup* fused = nullptr;  ///< Where the runner has a fused model.
};

/// Tests each node on each device. A node's inputs are the goldens, or else the reference's, so no error
/// spreads. The runner must allow unsupported nodes.
class LayerTests final : public Visitor {
 public:
  LayerTests(ModelRunner& runner, Interpreter& interpreter, LayerOptions options);

  /// Runs as far as the last node that is selected. The results are device by device.
  std::vector<CaseResult> run();
  /// How many of the nodes that were tested had a golden.
  [[nodiscard]] std::int64_t nodes_with_goldens() const { return nodes_with_goldens_; }
  /// Whether a node was not valid, or refused its inputs.
  [[nodiscard]] bool met_bad_input() const { return met_bad_input_; }

  void start(const Node& node) override;
  std::vector<Value> compute(const Node& node, const Call& call) override;
  void fail(const Node& node, const Error& error) override;
  void finish(const Node& node, NodeOutputs& outputs) override;

 private:
  struct TestedDevice {
    const Target& target;
    NodeResults results;
  };

  const std::optional<Value>& golden_of(Slot slot);
  NodeOutputs goldens_for(const Node& node, const Call& call);
  Job job_for(const Node& node, const Call& call, const NodeOutputs& goldens);
  Comparison within_carried_bounds(const Node& node, Slot slot, const Value& actual, bool has_dumped_inputs,
                                   Goldens goldens = {});
  void test_on(TestedDevice& device, const Node& node, const Call& call, Job& job);
  void explain(TestedDevice& device, const Node& node);
  void judge_whole(const Node& node, const NodeOutputs& outputs);
  void save_case(const Node& node, const Call& call, Job& job);
  void conclude(TestedDevice& device, const Node& node, bool has_run, bool has_golden);

  ModelRunner& runner_;
  Interpreter& interpreter_;
  LayerOptions options_;
  DumpCoverage coverage_;
  NamedSources carried_goldens_;
  std::optional<CarriedBounds> carried_;
  std::vector<const Node*> makers_;  // Of the file's values.
  const Node* last_carried_ = nullptr;
  Interpreter start_;
  std::optional<FusionCheck> fusion_;
  std::vector<TestedDevice> devices_;
  std::map<Slot, std::optional<Value>> open_goldens_;  // Of the node in hand.
  std::unordered_set<const Node*> saved_;
  std::int64_t left_ = 0;  // Selected nodes of the main graph.
  std::int64_t nodes_with_goldens_ = 0;
  bool met_bad_input_ = false;
  // Of the main graph's node in hand.
  bool has_late_extents_ = false;
  bool rounds_ = false;
};

}  // namespace tensorop
