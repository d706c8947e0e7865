#pragma once

#include <unordered_set>

#include "harness/models/perturbed_run.hpp"

namespace tensorop {

/// What a dump tells of the values that the other runtime computed with, as an interpreter goes through the
/// model.
class DumpCoverage {
 public:
  DumpCoverage(const Model& model, const NamedSources& goldens);

  /// Whether a later golden depends on a node, or on the one whose subgraph holds it.
  [[nodiscard]] bool feeds_a_golden(const Node& node) const { return feeding_.contains(&node); }

  /// Notes that the interpreter goes on from a slot's golden.
  void note_replaced(Slot slot, const TensorInfo& info);
  /// Notes that it goes on from the reference's value, which a node made.
  void note_computed(Slot slot, const Node& node, bool rounds);
  /// Whether the dump has a value that no node computes, such as a weight. Says so only once.
  bool take_given(Slot slot) { return given_.erase(slot) > 0; }

  /// Whether the other runtime may have given a call other inputs than the interpreter does.
  [[nodiscard]] bool may_differ_in_inputs(const Node& node, const Call& call) const;
  /// Whether they differ by no more than the rounding of the dump.
  [[nodiscard]] bool has_all_inputs(const Node& node) const;
  /// Where a value came from, for the end of a line that describes it.
  [[nodiscard]] std::string_view origin_of(Slot slot) const;

 private:
  std::unordered_set<const Node*> feeding_;
  std::unordered_set<Slot> given_;
  std::unordered_set<Slot> replaced_;
  /// Those of 16 bits. A runtime may keep f32 between nodes, and round only what it dumps.
  std::unordered_set<Slot> rounded_;
  /// Values that the dump lacks, and that the other runtime had with roundings of its own.
  std::unordered_set<Slot> drifted_;
};

/// Throws for a dump whose names are not the model's, which would check nothing and pass.
void require_some_golden(const Model& model, const Members& members);

}  // namespace tensorop
