#include "model/outlook.hpp"

#include <algorithm>

#include "model/placement.hpp"

namespace tensorop {
namespace {

class Lookout final : public Visitor {
 public:
  Lookout(Session& host, Outlook& outlook) : host_(host), outlook_(outlook) {}

  std::vector<Value> compute(const Node& node, const Call& call) override {
    // No shape comes from a constant larger than this, so it is left for the run to make.
    constexpr std::int64_t most_bytes = 4096;
    const Operation& operation = call.operation;
    const bool is_small = std::ranges::all_of(
        operation.outputs, [](const TensorInfo& info) { return info.bytes() <= most_bytes; });
    if (operation.only_reshapes || call.reads_only_shapes ||
        (call.on_host && is_small && std::ranges::all_of(call.inputs, has_data)))
      return compute_on_host(host_, call);
    if (!call.on_host) outlook_.calls.emplace_back(Outlook::Entry{&node, call}).call.inputs.clear();
    std::vector<Value> outputs;
    if (!operation.has_late_extents)
      std::ranges::transform(operation.outputs, std::back_inserter(outputs), placeholder);
    return outputs;
  }

  [[nodiscard]] bool repeats() const override { return false; }

  void fail(const Node& node, const Error& error) override {
    if (node.obstacle.empty()) outlook_.errors.push_back(naming_node(error, node));
  }

  void finish(const Node& /*node*/, NodeOutputs& outputs) override {
    if (!outputs.empty() && !outputs.front()) outlook_.complete = false;
  }

 private:
  Session& host_;
  Outlook& outlook_;
};

}  // namespace

Outlook look_ahead(const Model& model, Walk walk, Session& host) {
  Outlook outlook;
  Lookout lookout(host, outlook);
  walk.run(lookout);
  for (const Port& port : model.graph.outputs) {
    const std::optional<Value> value = walk.value(port.slot);
    outlook.outputs.push_back(value ? std::optional(value->info()) : std::nullopt);
  }
  return outlook;
}

}  // namespace tensorop
