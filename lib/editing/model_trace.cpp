#include "editing/model_trace.hpp"

#include "model/shape_inference.hpp"

namespace tensorop {
namespace {

class TracedInference final : public ShapeInference {
 public:
  TracedInference(ModelTrace& trace, Interpreter& interpreter) : trace_(trace), interpreter_(interpreter) {}

  void start(const Node& node) override { trace_.note_inputs(node, interpreter_); }
  std::vector<Value> compute(const Node& node, const Call& call) override {
    trace_.note_call(node, call);
    return ShapeInference::compute(node, call);
  }
  void finish(const Node& node, NodeOutputs& outputs) override { trace_.note_outputs(node, outputs); }

 private:
  ModelTrace& trace_;
  Interpreter& interpreter_;
};

}  // namespace

ModelTrace::ModelTrace(const Model& model)
    : model_(&model), infos_(model.values.size(), TensorInfo::none()), constants_(model.values.size()) {
  const std::vector<const Node*> makers = makers_in(model);
  for (Slot slot = 0; slot < std::ssize(model.values); ++slot) {
    const ValueInfo& value = model.values[slot];
    const Node* maker = makers[slot];
    if (value.initializer && value.unsupported.empty()) constants_[slot] = &*value.initializer;
    if (maker != nullptr && maker->kind == Node::Kind::constant && maker->unsupported.empty())
      constants_[slot] = &maker->tensors.at("value");
    if (constants_[slot] != nullptr) infos_[slot] = constants_[slot]->info;
  }
}

void ModelTrace::note_inputs(const Node& node, Interpreter& interpreter) {
  for (const Slot slot : node.inputs) {
    if (slot == no_slot) continue;
    const std::optional<ModelValue>& held = interpreter.held(slot);
    if (!held) continue;
    infos_[slot] = held->value.info();
    if (!held->constant) constants_[slot] = nullptr;
  }
}

void ModelTrace::note_call(const Node& node, const Call& call) {
  Calls& calls = calls_[&node];
  calls.last = call;
  calls.last.inputs.clear();
  calls.flops += call.operation.flops;
}

void ModelTrace::note_outputs(const Node& node, const NodeOutputs& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<Value>& output = outputs[i];
    if (output && node.outputs[i] != no_slot) infos_[node.outputs[i]] = output->info();
  }
}

void ModelTrace::infer(Interpreter interpreter) {
  TracedInference inference(*this, interpreter);
  interpreter.run(inference);
}

const TensorInfo* ModelTrace::info(Slot slot) const {
  return slot == no_slot || infos_[slot].absent ? nullptr : &infos_[slot];
}

bool ModelTrace::has_type(Slot slot, DType type) const {
  return info(slot) != nullptr && info(slot)->dtype == type;
}

const TensorSource* ModelTrace::constant(Slot slot) const {
  return slot == no_slot ? nullptr : constants_[slot];
}

const ModelTrace::Calls* ModelTrace::calls(const Node& node) const {
  const auto found = calls_.find(&node);
  return found == calls_.end() ? nullptr : &found->second;
}

}  // namespace tensorop
