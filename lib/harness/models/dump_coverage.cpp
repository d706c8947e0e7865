#include "harness/models/dump_coverage.hpp"

#include <algorithm>
#include <ranges>

#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {

DumpCoverage::DumpCoverage(const Model& model, const NamedSources& goldens) {
  for (const auto& [name, source] : goldens) {
    if (const auto found = model.slots.find(name); found != model.slots.end()) given_.insert(found->second);
  }
  std::unordered_set<Slot> needed = given_;
  for (const Node& node : std::views::reverse(model.graph.nodes)) {
    for (const Slot slot : node.outputs) {
      if (node.kind != Node::Kind::constant) given_.erase(slot);
    }
    if (std::ranges::none_of(node.outputs,
                             [&](Slot slot) { return slot != no_slot && needed.contains(slot); }))
      continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    needed.insert(node.captures.begin(), node.captures.end());
    feeding_.insert(&node);
    for (const auto& [name, graph] : node.graphs) {
      for (const Node* inner : all_nodes(*graph)) feeding_.insert(inner);
    }
  }
}

void DumpCoverage::note_replaced(Slot slot, const TensorInfo& info) {
  replaced_.insert(slot);
  if (is_16_bit_float(info)) rounded_.insert(slot);
}

void DumpCoverage::note_computed(Slot slot, const Node& node, bool rounds) {
  // To a node in a narrow type, a weight that is cast for it is as a value that the dump has rounded.
  if (node.is_added && !reads_any(node, drifted_) && !reads_any(node, rounded_)) {
    rounded_.insert(slot);
  } else if (rounds || reads_any(node, drifted_) || reads_any(node, rounded_)) {
    drifted_.insert(slot);
  }
}

bool DumpCoverage::may_differ_in_inputs(const Node& node, const Call& call) const {
  // Moving a value and rounding it can be done in either order.
  const bool only_moves = find_operator(call.operation.name).only_moves && !call.operation.is_group &&
                          std::ranges::all_of(call.operation.outputs, is_16_bit_float);
  return reads_any(node, drifted_) || (!only_moves && reads_any(node, rounded_));
}

bool DumpCoverage::has_all_inputs(const Node& node) const {
  return !reads_any(node, drifted_);
}

std::string_view DumpCoverage::origin_of(Slot slot) const {
  if (drifted_.contains(slot)) return ", as ref has it: --expect lacks it, so the error may be older";
  return replaced_.contains(slot) ? ", as --expect has it" : "";
}

void require_some_golden(const Model& model, const Members& members) {
  const std::string* example = nullptr;
  for (const Node& node : model.graph.nodes) {
    for (const Slot slot : node.outputs) {
      if (slot == no_slot || node.kind == Node::Kind::constant) continue;
      if (members.sources.contains(model.values[slot].name)) return;
      if (example == nullptr) example = &model.values[slot].name;
    }
  }
  const std::vector<std::string>& others = members.record.unmatched;
  throw bad_input("--expect {} has no member that is named after a node's output, such as '{}'{}",
                  members.record.path, printable(example != nullptr ? *example : "", 200),
                  others.empty() ? ""
                                 : fmt::format("; it has '{}', and --rename FROM=TO gives another name",
                                               printable(others.front(), 200)));
}

}  // namespace tensorop
