#include <algorithm>

#include "fusion/fused_model.hpp"

namespace tensorop {
namespace {

// For each value of a fused model, those of the original that it holds.
std::vector<std::vector<Slot>> held_values(const FusedModel& fused) {
  std::vector<std::vector<Slot>> held(fused.model.values.size());
  for (Slot slot = 0; slot < std::ssize(held); ++slot) {
    if (!fused.model.values[slot].is_internal) held[slot].push_back(slot);
  }
  for (const auto& [slot, alias] : fused.aliases) held[slot].push_back(alias.slot);
  return held;
}

}  // namespace

std::set<Slot> bypassed_values(const Model& original, const FusedModel& fused) {
  const std::vector<const Node*> makers = makers_in(original);
  const std::vector<std::vector<Slot>> held = held_values(fused);
  // What a value holds; and for a copy, or one that the original lacks, what it was made from.
  std::vector<std::vector<Slot>> stands_for = held;
  std::set<Slot> bypassed;
  for (const Node& group : fused.model.graph.nodes) {
    if (!group.prepared) continue;
    std::set<Slot> read;
    for (const Slot input : group.inputs) {
      if (input != no_slot) read.insert(stands_for[input].begin(), stands_for[input].end());
    }
    std::vector<Slot> pending;
    for (const Slot output : group.outputs) {
      std::ranges::copy(held[output], std::back_inserter(pending));
      if (held[output].empty() || group.schema->only_moves)
        std::ranges::copy(read, std::back_inserter(stands_for[output]));
    }
    const std::set<Slot> own(pending.begin(), pending.end());
    while (!pending.empty()) {
      const Node* maker = makers[pending.back()];
      pending.pop_back();
      if (maker == nullptr || maker->op_type == "Shape" || maker->op_type == "Size") continue;
      for (const Slot input : maker->inputs) {
        if (input == no_slot || makers[input] == nullptr || read.contains(input) || own.contains(input))
          continue;
        if (bypassed.insert(input).second) pending.push_back(input);
      }
    }
  }
  return bypassed;
}

}  // namespace tensorop
