#pragma once

#include <unordered_map>

#include "harness/cases/case_result.hpp"
#include "harness/compare/compare.hpp"
#include "harness/models/call_runner.hpp"
#include "model/interpreter.hpp"

namespace tensorop {

/// A result for each node on one device, in the order in which they first ran. A loop's rounds share one.
class NodeResults {
 public:
  NodeResults(const Model& model, DeviceInfo device);

  CaseResult& of(const Node& node);
  /// Adds where a call ran, and its kernels.
  void add(const Node& node, const CallOutcome& computed);
  /// Unless it has ended so before, or worse. Says whether this one counted.
  bool set(const Node& node, CaseStatus status, const std::string& message);
  /// Adds to the node's closeness, and fails it for a mismatch. Says whether that is its first failure.
  bool judge(const Node& node, int output, const Comparison& comparison, const Closeness& closeness);
  /// The same, by the signal-to-noise ratio alone. `infos` are the actual one and the expected one.
  bool judge_snr(const Node& node, int output, const std::pair<TensorInfo, TensorInfo>& infos,
                 const Closeness& closeness, double least);
  /// Says what each input holds, and which node made it. `origin` may add where the data came from.
  void describe_inputs(const Node& node, Interpreter& interpreter,
                       const std::function<std::string(Slot)>& origin = {});

  [[nodiscard]] const std::vector<CaseResult>& all() const { return results_; }

 private:
  /// Adds to the node's closeness. Returns how a message about that output starts.
  std::string add_output(const Node& node, int output, const Closeness& closeness);

  const Model& model_;
  DeviceInfo device_;
  std::vector<CaseResult> results_;
  std::unordered_map<const Node*, std::size_t> places_;
  std::vector<const Node*> makers_;  // For each slot.
};

}  // namespace tensorop
