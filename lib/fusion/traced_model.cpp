#include "fusion/traced_model.hpp"

#include <algorithm>

#include "model/shape_inference.hpp"
#include "ops/graph/composition.hpp"

namespace tensorop::fusion {
namespace {

// For each output, its elements' places in the first input; nothing unless that is all that the operation
// does.
std::optional<std::vector<StridedView>> moves_of(const Operation& operation) {
  if (operation.inputs.size() != 1 || operation.inputs[0].elements() == 0 || operation.map ||
      !operation.preconditions.empty())
    return std::nullopt;
  const Lowering lowering = operation.lower();
  std::vector<StridedView> moves;
  for (const Step& step : lowering.steps) {
    const auto output = static_cast<int>(moves.size());
    const auto* copy = step.problem.as<CopyProblem>();
    const std::optional<StridedView> move = copy != nullptr ? StridedView::of(*copy) : std::nullopt;
    const DType type = operation.inputs[0].dtype;
    if (!move || step.reads != std::vector{ValueId::input(0)} ||
        step.writes != std::vector{ValueId::output(output)} || operation.outputs[output].dtype != type ||
        copy->element_bytes != size_of(type) || move->elements() == 0)
      return std::nullopt;
    moves.push_back(*move);
  }
  return moves.size() == operation.outputs.size() ? std::optional(moves) : std::nullopt;
}

// Whether a cache has room for the new keys.
bool appends_in_place(const Operation& operation) {
  return operation.name == "group_query_attention" && operation.inputs[3] == operation.outputs[1];
}

class Tracer final : public ShapeInference {
 public:
  Tracer(const Model& model, Interpreter& interpreter) : model_(model), interpreter_(interpreter) {
    for (const Port& port : model.graph.inputs) {
      const std::optional<ModelValue>& held = interpreter.held(port.slot);
      if (held && !held->constant && !held->value.info().absent)
        note(port.slot, held->value, graph().add_value({.info = held->value.info(), .name = port.slot}));
    }
  }

  void start(const Node& node) override {
    if (node.in_subgraph) return;
    graph().origin = static_cast<int>(&node - model_.graph.nodes.data());
    is_traced_ = node.kind == Node::Kind::constant && node.unsupported.empty();
    for (const std::vector<Slot>* slots : {&node.inputs, &node.captures}) {
      for (const Slot slot : *slots) note_initializer(slot);
    }
  }

  std::vector<Value> compute(const Node& node, const Call& call) override {
    std::vector<Value> outputs = ShapeInference::compute(node, call);
    if (node.in_subgraph || node.kind != Node::Kind::operation || outputs.empty() || call.draws)
      return outputs;
    is_traced_ = true;
    if (call.operation.only_reshapes || has_data(outputs.front())) return outputs;
    std::vector<View> inputs;
    for (const Value& input : call.inputs) inputs.push_back(view_of(input));
    const std::size_t first_op = graph().ops.size();
    std::vector<View> results;
    if (const std::optional<std::vector<StridedView>> moves = moves_of(call.operation)) {
      for (const StridedView& move : *moves)
        results.emplace_back(graph().viewed(inputs[0], move, outputs[results.size()].info().shape)).origin =
            graph().origin;
    } else if (call.operation.composition) {
      results = call.operation.composition->add_to(graph(), inputs);
    } else if (appends_in_place(call.operation)) {
      Json params = *call.params;
      params["share_buffer"] = 1;
      results = graph().call_all(call.operation.name, inputs, params, static_cast<int>(outputs.size()));
    } else {
      results = graph().add_op(
          {std::make_shared<const Operation>(call.operation), call.params, inputs, {}, graph().origin});
    }
    graph().keep_checks_from(first_op);
    for (std::size_t i = 0; i < outputs.size(); ++i) views_[outputs[i].identity()] = results[i];
    return outputs;
  }

  void finish(const Node& node, NodeOutputs& outputs) override {
    if (node.in_subgraph) return;
    if (!is_traced_) return add_opaque(node, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] != no_slot && outputs[i]) graph().named[node.outputs[i]] = view_of(*outputs[i]);
    }
  }

  TracedModel end(std::set<Slot> kept) {
    for (const Port& port : model_.graph.outputs) kept.insert(port.slot);
    graph().origin = static_cast<int>(model_.graph.nodes.size());
    add_opaque({.inputs = {kept.begin(), kept.end()}}, {});
    return std::move(traced_);
  }

 private:
  Graph& graph() { return traced_.graph; }

  void note(Slot slot, const Value& value, const View& view) {
    graph().named[slot] = views_[value.identity()] = view;
  }

  void note_initializer(Slot slot) {
    if (slot == no_slot || !model_.values[slot].initializer || graph().named.contains(slot)) return;
    if (const std::optional<Value> value = interpreter_.value(slot))
      note(slot, *value, constant_for(*value, slot));
  }

  // A mask that is the same throughout then costs nothing.
  View constant_for(const Value& value, Slot slot) {
    const TensorReader reader = value.reader();
    const View view =
        graph().add_value({value.info(), true, none, slot, [reader] { return reader.read_all(); }});
    const std::optional<Tensor> mask = value.info().dtype == DType::boolean && value.info().elements() > 1
                                           ? graph().data_of(view)
                                           : std::nullopt;
    const bool is_uniform = mask && std::ranges::count(mask->bytes(), mask->bytes()[0]) == mask->elements();
    return is_uniform ? graph().filled(value.info(), static_cast<double>(mask->bits(0))) : view;
  }

  View view_of(const Value& value) {
    if (value.info().absent) return {};
    const auto [known, is_new] = views_.try_emplace(value.identity());
    if (is_new) known->second = constant_for(value, none);
    return known->second.reshaped(value.info().shape);
  }

  void add_opaque(const Node& node, const NodeOutputs& outputs) {
    Op op{.origin = graph().origin};
    std::vector<Slot>& read = traced_.slots_read[op.origin];
    for (const std::vector<Slot>* slots : {&node.inputs, &node.captures}) {
      for (const Slot slot : *slots) {
        if (!graph().named.contains(slot) || model_.values[slot].initializer) continue;
        read.push_back(slot);
        op.inputs.push_back(graph().named.at(slot));
      }
    }
    std::vector<GraphValue> made;
    std::vector<Value> values;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] == no_slot || !outputs[i] || outputs[i]->info().absent) continue;
      made.push_back({.info = outputs[i]->info(), .name = node.outputs[i]});
      values.push_back(*outputs[i]);
    }
    const std::vector<View> views = graph().add_op(op, made);
    for (std::size_t i = 0; i < views.size(); ++i) note(made[i].name, values[i], views[i]);
  }

  const Model& model_;
  Interpreter& interpreter_;
  TracedModel traced_;
  Value::Map<View> views_;
  bool is_traced_ = false;  // Of the main graph's node in hand.
};

}  // namespace

TracedModel trace(const Model& model, Interpreter start, const std::set<Slot>& kept) {
  Tracer tracer(model, start);
  start.run(tracer);
  return tracer.end(kept);
}

}  // namespace tensorop::fusion
