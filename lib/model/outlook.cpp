#include "model/outlook.hpp"

#include "model/shape_inference.hpp"

namespace tensorop {
namespace {

class Lookout final : public ShapeInference {
 public:
  explicit Lookout(Outlook& outlook) : outlook_(outlook) {}

  std::vector<Value> compute(const Node& node, const Call& call) override {
    if (!call.on_host) outlook_.calls.emplace_back(Outlook::Entry{&node, call}).call.inputs.clear();
    return ShapeInference::compute(node, call);
  }

  void fail(const Node& node, const Error& error) override {
    if (node.obstacle.empty()) outlook_.errors.push_back(naming_node(error, node));
  }

  void finish(const Node& /*node*/, NodeOutputs& outputs) override {
    if (!outputs.empty() && !outputs.front()) outlook_.complete = false;
  }

 private:
  Outlook& outlook_;
};

}  // namespace

Outlook look_ahead(const Model& model, Walk walk) {
  Outlook outlook;
  Lookout lookout(outlook);
  walk.run(lookout);
  for (const Port& port : model.graph.outputs) {
    const std::optional<Value> value = walk.value(port.slot);
    outlook.outputs.push_back(value ? std::optional(value->info()) : std::nullopt);
  }
  return outlook;
}

}  // namespace tensorop
