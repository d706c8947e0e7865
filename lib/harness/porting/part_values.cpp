#include "harness/porting/part_values.hpp"

#include <algorithm>

#include "harness/models/perturbed_run.hpp"
#include "io/conversions.hpp"

namespace tensorop {

std::set<Slot> given_slots(const ModelInputs& inputs) {
  std::set<Slot> slots;
  for (const ModelInputs::Input& input : inputs.inputs) slots.insert(input.port.slot);
  return slots;
}

void WantedValues::add_ends_of(const ModelPart& part) {
  slots.insert(part.inputs.begin(), part.inputs.end());
  slots.insert(part.outputs.begin(), part.outputs.end());
}

PartValues reference_values(const ModelParts& parts, const ModelInputs& inputs, const WantedValues& wanted,
                            const RunPlace& place) {
  const Model& model = parts.file().model();
  PartValues values;
  PlainRun run(model, inputs, place);
  run.goes_on = wanted.goldens != nullptr;
  run.is_needed = [&](const Node& node) { return wanted.nodes.contains(parts.holder_of(node.name).value()); };
  // Only the interpreter has the tensors of a sequence.
  const auto keep_held = [&](Slot slot) {
    if (!wanted.slots.contains(slot)) return;
    const std::optional<ModelValue>& held = run.interpreter().held(slot);
    if (!held) return;
    values.read.insert_or_assign(slot, *held);
    values.made.try_emplace(slot, *held);
  };
  run.on_start = [&](const Node& node) {
    std::ranges::for_each(node.inputs, keep_held);
    std::ranges::for_each(node.captures, keep_held);
  };
  run.on_finish = [&](const Node& node, NodeOutputs& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Slot slot = node.outputs[i];
      std::optional<Value>& output = outputs[i];
      if (output && !output->info().absent && wanted.slots.contains(slot))
        values.made.emplace(slot, ModelValue{*output});
      const TensorSource* golden =
          wanted.goldens != nullptr ? find_golden(model, *wanted.goldens, slot) : nullptr;
      if (golden == nullptr || node.kind == Node::Kind::constant) continue;
      const bool converts =
          output && is_standard_float(output->info().dtype) && is_standard_float(golden->info.dtype);
      const TensorSource typed = converts ? converted(*golden, output->info().dtype) : *golden;
      const ModelTrace::Calls* calls = run.trace->calls(node);
      const bool has_late_extents = calls == nullptr || calls->last.operation.has_late_extents;
      if (!output || can_replace(typed.info, output->info(), has_late_extents))
        output = open_reader(typed, run.spool());
    }
  };
  ModelTrace trace(model);
  run.trace = &trace;
  run.run();
  for (const Port& port : model.graph.outputs) keep_held(port.slot);
  return values;
}

bool has_ends_of(const PartValues& values, const ModelPart& part) {
  return std::ranges::all_of(part.inputs, [&](Slot slot) { return values.read.contains(slot); }) &&
         std::ranges::all_of(part.outputs, [&](Slot slot) { return values.made.contains(slot); });
}

}  // namespace tensorop
