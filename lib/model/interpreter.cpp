#include "model/interpreter.hpp"

#include "model/control_flow.hpp"
#include "tensor/text.hpp"

namespace tensorop {

Error naming_node(const Error& error, const Node& node) {
  return {error.code(), fmt::format("{}: {}", describe(node), error.what())};
}

void Visitor::fail(const Node& node, const Error& error) {
  throw naming_node(error, node);
}

const std::optional<ModelValue>& Interpreter::held(Slot slot) {
  const ValueInfo& value = model_->values[slot];
  if (!held_[slot] && value.initializer && value.unsupported.empty())
    held_[slot] = ModelValue{open_reader(*value.initializer, *spool_), true};
  return held_[slot];
}

std::optional<Value> Interpreter::value(Slot slot) {
  const std::optional<ModelValue>& found = held(slot);
  return found ? std::optional(found->value) : std::nullopt;
}

std::vector<NamedValue> Interpreter::results() {
  std::vector<NamedValue> tensors;
  for (const Port& port : model_->graph.outputs)
    std::ranges::move(tensors_in(port.name, held(port.slot).value()), std::back_inserter(tensors));
  return tensors;
}

std::vector<ModelValue> Interpreter::outputs_of(const Node& node, Visitor& visitor) {
  if (!node.unsupported.empty()) throw unsupported("tensorop does not have {}", node.unsupported);
  if (node.kind == Node::Kind::constant) {
    if (const auto kept = constants_.find(&node); kept != constants_.end()) return {kept->second};
    const ModelValue constant{open_reader(node.tensors.at("value"), *spool_), true};
    if (node.in_subgraph) constants_.emplace(&node, constant);
    return {constant};
  }
  std::vector<ModelValue> inputs;
  for (const Slot slot : node.inputs) {
    if (slot != no_slot && !held(slot)) return {};
    inputs.push_back(slot == no_slot ? left_out() : *held_[slot]);
  }
  if (node.kind != Node::Kind::operation) return ControlFlow(*this, node, visitor).run(inputs);
  if (node.op_type == "Identity" && inputs.size() == 1 && node.inputs[0] != no_slot &&
      inputs[0].value.info().absent)
    return inputs;

  const std::optional<Call> call = call_of(node, inputs, seed_);
  if (!call) return {};
  // Each draws other numbers, and none those of a run whose seed is one more.
  if (call->draws) seed_ += std::uint64_t{1} << 32;
  std::vector<ModelValue> outputs;
  for (const Value& value : visitor.compute(node, *call))
    outputs.push_back(
        {call->node_shape && outputs.empty() ? value.reshaped(*call->node_shape) : value, call->constant});
  return outputs;
}

void Interpreter::run_node(const Node& node, Visitor& visitor) {
  visitor.start(node);
  std::vector<ModelValue> made;
  try {
    made = outputs_of(node, visitor);
  } catch (const Error& error) {
    visitor.fail(node, error);
  } catch (const MissingValue&) {
    made.clear();
  }
  NodeOutputs outputs(node.outputs.size());
  for (std::size_t i = 0; i < std::min(made.size(), outputs.size()); ++i) outputs[i] = made[i].value;
  visitor.finish(node, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] == no_slot) continue;
    held_[node.outputs[i]].reset();
    if (!outputs[i]) continue;
    ModelValue& held = held_[node.outputs[i]].emplace(i < made.size() ? made[i] : ModelValue{*outputs[i]});
    held.value = *outputs[i];
  }
  for (const Slot slot : node.last_uses) held_[slot].reset();
}

std::vector<std::optional<ModelValue>> Interpreter::run_graph(const Graph& graph,
                                                              std::span<const ModelValue> inputs,
                                                              Visitor& visitor) {
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    if (i < inputs.size()) held_[port.slot] = inputs[i];
    if (!held(port.slot))
      throw bad_input("nothing feeds its subgraph's input '{}'", printable(port.name, 200));
  }
  for (const Node& node : graph.nodes) run_node(node, visitor);
  std::vector<std::optional<ModelValue>> outputs;
  for (const Port& port : graph.outputs) outputs.push_back(held(port.slot));
  for (const Node& node : graph.nodes) {
    for (const Slot slot : node.outputs) {
      if (slot != no_slot) held_[slot].reset();
    }
  }
  return outputs;
}

}  // namespace tensorop
