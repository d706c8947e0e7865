#pragma once

#include <unordered_set>

#include "harness/models/model_setup.hpp"
#include "harness/models/node_results.hpp"

namespace tensorop {

/// A group's own reference shows that its kernel is right, but not that it is the right group. So the groups'
/// outputs are also taken as a dump, and tested against the nodes of the file.
class FusionCheck {
 public:
  /// The setup must be fused.
  explicit FusionCheck(ModelSetup& setup) : setup_(setup) {}

  /// Takes the outputs of one of the fused model's nodes. Only one that `is_judged` can fail.
  void add(const Node& group, const NodeOutputs& outputs, bool is_judged = true);

  struct Verdict {
    const Node* group = nullptr;
    CaseStatus status = CaseStatus::passed;
    std::string message;
  };
  /// For the groups that do not pass.
  std::vector<Verdict> judge(const StatedTolerance& tolerance);

 private:
  ModelSetup& setup_;
  NamedSources dump_;
  std::map<Slot, const Node*> judged_;
};

/// The values of the file that one of a fused model's values holds: itself, or views of it. Each is made only
/// when it is loaded.
std::vector<std::pair<Slot, TensorSource>> original_values(const FusedModel& fused, Slot slot,
                                                           const Value& value);

/// A dump, less the values whose roundings say nothing of a later group's.
NamedSources without_bypassed(ModelSetup& setup, NamedSources dump);

}  // namespace tensorop
