#include "model/inferred_shapes.hpp"

#include "model/shape_inference.hpp"

namespace tensorop {
namespace {

class RecordedInference final : public ShapeInference {
 public:
  explicit RecordedInference(InferredShapes& inferred) : inferred_(inferred) {}

  std::vector<Value> compute(const Node& node, const Call& call) override {
    if (!call.on_host) inferred_.calls.emplace_back(InferredShapes::Entry{&node, call}).call.inputs.clear();
    return ShapeInference::compute(node, call);
  }

  void fail(const Node& node, const Error& error) override {
    if (node.unsupported.empty()) inferred_.errors.push_back(naming_node(error, node));
  }

  void finish(const Node& /*node*/, NodeOutputs& outputs) override {
    if (!outputs.empty() && !outputs.front()) inferred_.complete = false;
  }

 private:
  InferredShapes& inferred_;
};

/// Each node's error, on inputs as they are declared and with one guess for every extent that is not.
std::map<const Node*, Error> errors_with_extent(const Model& model, std::int64_t guess) {
  struct Collector final : ShapeInference {
    void fail(const Node& node, const Error& error) override {
      if (node.unsupported.empty()) errors.insert_or_assign(&node, error);
    }
    std::map<const Node*, Error> errors;
  } collector;
  Spool spool(INT64_MAX);
  Interpreter interpreter(model, spool, 0);
  // No parameter comes from a larger initialiser, and one that is packed would have to be read whole.
  constexpr std::int64_t most_bytes = 1 << 20;
  for (Slot slot = 0; slot < std::ssize(model.values); ++slot) {
    const std::optional<TensorSource>& weights = model.values[slot].initializer;
    if (weights && weights->info.bytes() > most_bytes)
      interpreter.set_input(slot, {placeholder(weights->info), true});
  }
  for (const Port& port : model.required_inputs()) {
    if (!port.dtype || !port.shape || port.is_sequence || port.is_optional) continue;
    TensorInfo info{*port.dtype};
    for (const DeclaredExtent& extent : *port.shape) info.shape.push_back(extent.size.value_or(guess));
    try {
      check_shape(info, port.name);
    } catch (const Error&) {
      return {};
    }
    interpreter.set_input(port.slot, {placeholder(info)});
  }
  interpreter.run(collector);
  return collector.errors;
}

std::vector<std::pair<const Node*, Error>> certain_errors(const Model& model) {
  const std::map<const Node*, Error> errors = errors_with_extent(model, 1);
  if (errors.empty()) return {};
  // An error that comes of a wrong guess names the extents, and so reads otherwise after another.
  const std::map<const Node*, Error> others = errors_with_extent(model, 64);
  std::vector<std::pair<const Node*, Error>> certain;
  for (const Node* node : all_nodes(model.graph)) {
    if (errors.contains(node) && others.contains(node) &&
        std::string_view(errors.at(node).what()) == others.at(node).what())
      certain.emplace_back(node, errors.at(node));
  }
  return certain;
}

}  // namespace

std::vector<UnsupportedNodes> invalid_nodes(const Model& model) {
  std::vector<UnsupportedNodes> invalid;
  for (const auto& [node, error] : certain_errors(model)) invalid.push_back({error.what(), {node->name}});
  return invalid;
}

void require_valid_nodes(const Model& model) {
  require_runnable(model);
  const std::vector<std::pair<const Node*, Error>> errors = certain_errors(model);
  if (errors.empty()) return;
  const auto& [node, error] = errors.front();
  throw Error(error.code(), fmt::format("{}: {}", model.path, naming_node(error, *node).what()));
}

InferredShapes infer_shapes(const Model& model, Interpreter interpreter) {
  InferredShapes inferred;
  RecordedInference inference(inferred);
  interpreter.run(inference);
  for (const Port& port : model.graph.outputs) {
    const std::optional<Value> value = interpreter.value(port.slot);
    inferred.outputs.push_back(value ? std::optional(value->info()) : std::nullopt);
  }
  return inferred;
}

}  // namespace tensorop
