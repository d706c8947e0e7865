#include "harness/models/plain_run.hpp"

#include "ops/registry.hpp"

namespace tensorop {
namespace {

ModelOptions with_stand_in(ModelOptions options) {
  options.allow_unsupported = true;
  return options;
}

}  // namespace

PlainRun::PlainRun(const Model& model, const ModelInputs& inputs, const RunPlace& place)
    : runner_(model, {place.device}, place.host, with_stand_in(place.options)),
      calls_(runner_.calls_on(place.device)),
      interpreter_(start_interpreter(model, inputs, runner_.spool())) {}

void PlainRun::run() {
  const InferredShapes shapes = infer_shapes(runner_.model(), interpreter_);
  if (!goes_on && !is_needed && !shapes.errors.empty())
    throw Error(shapes.errors.front().code(),
                fmt::format("{}: {}", runner_.model().path, shapes.errors.front().what()));
  runner_.compile(shapes);
  runner_.drive(interpreter_, *this);
}

std::vector<NamedTensor> PlainRun::results() {
  std::vector<NamedTensor> tensors;
  for (const auto& [name, value] : interpreter_.results()) tensors.push_back({name, value.reader()});
  return tensors;
}

Value PlainRun::apply(std::string_view op, const Json& params, const std::vector<Value>& inputs) {
  std::vector<ModelValue> operands;
  for (const Value& input : inputs) operands.push_back({input});
  return apply(make_call(find_operator(op), params, operands)).front();
}

void PlainRun::start(const Node& node) {
  if (trace != nullptr) trace->note_inputs(node, interpreter_);
  if (on_start) on_start(node);
}

std::vector<Value> PlainRun::compute(const Node& node, const Call& call) {
  if (is_needed && !is_needed(node)) return {};
  if (trace != nullptr) trace->note_call(node, call);
  std::vector<Value> outputs = apply(call);
  if (on_call) on_call(node, call, outputs);
  return outputs;
}

void PlainRun::fail(const Node& node, const Error& error) {
  const bool matters = !goes_on && (!is_needed || is_needed(node));
  if (matters || error.code() == ExitCode::system_failure) throw naming_node(error, node);
}

void PlainRun::finish(const Node& node, NodeOutputs& outputs) {
  if (on_finish && !node.in_subgraph) on_finish(node, outputs);
  if (trace != nullptr) trace->note_outputs(node, outputs);
}

}  // namespace tensorop
