#include "editing/narrowed_model.hpp"

#include <nlohmann/json.hpp>

#include "model/node_kinds.hpp"
#include "model/node_order.hpp"

namespace tensorop {
namespace {

class ModelNarrower {
 public:
  ModelNarrower(const FloatPlan& plan, const std::unordered_map<Slot, DType>& rounded)
      : plan_(plan), forms_(plan.forms()), rounded_(rounded), model_(forms_.trace().model()) {}

  Model narrowed() {
    Draft main;
    for (Slot slot = 0; slot < std::ssize(model_.values); ++slot) {
      ValueInfo& value = model_.values[slot];
      if (!value.in_subgraph) main.own.push_back(slot);
      if (value.initializer && plan_.is_mask(slot))
        value.initializer = plan_.tensor_for(slot, *value.initializer, forms_.wide());
    }
    rewrite(forms_.trace().model().graph, main);
    model_.graph = std::move(main.graph);
    return std::move(model_);
  }

 private:
  struct Draft {
    const Draft* outer = nullptr;
    Graph graph;
    std::vector<Slot> own;
    std::map<std::pair<Slot, DType>, Slot> in_other_type;
  };

  [[nodiscard]] DType computed_in(Slot slot) const {
    return plan_.is_narrow(slot) ? forms_.narrow() : forms_.wide();
  }
  [[nodiscard]] DType type_of(Slot slot) const {
    return rounded_.contains(slot) ? rounded_.at(slot) : computed_in(slot);
  }

  Slot add_value(Slot like, DType type, Draft& draft) {
    const auto slot = static_cast<Slot>(model_.values.size());
    model_.values.push_back({.name = fmt::format("{} in {}", model_.values[like].name, name_of(type)),
                             .in_subgraph = draft.outer != nullptr,
                             .is_internal = true});
    draft.own.push_back(slot);
    return draft.in_other_type[{like, type}] = slot;
  }

  Node& add_cast(const std::string& name, std::pair<Slot, Slot> ends, DType type, Draft& draft) {
    Node cast{.name = fmt::format("{} to {}", name, name_of(type)),
              .op_type = "Cast",
              .operator_set = newest_operator_set,
              .inputs = {ends.first},
              .outputs = {ends.second},
              .attributes = {{"to", std::make_shared<Json>(traits_of(type).onnx_number)}},
              .in_subgraph = draft.outer != nullptr};
    identify(cast, model_.values);
    return draft.graph.nodes.emplace_back(std::move(cast));
  }

  Slot in_type(Slot slot, DType type, Draft& draft) {
    if (type_of(slot) == type) return slot;
    for (const Draft* scope = &draft; scope != nullptr; scope = scope->outer) {
      if (scope->in_other_type.contains({slot, type})) return scope->in_other_type.at({slot, type});
    }
    const Slot cast = add_value(slot, type, draft);
    add_cast(model_.values[slot].name, {slot, cast}, type, draft).is_added = true;
    return cast;
  }

  void retype_attributes(const Node& given, Node& node) const {
    const Slot made = given.outputs.empty() ? no_slot : given.outputs.front();
    const DType type = plan_.is_narrow(given) ? forms_.narrow() : forms_.wide();
    if (given.full_type() == "Cast" && plan_.is_narrow(given)) {
      node.attributes["to"] = std::make_shared<Json>(traits_of(type).onnx_number);
    } else if (plan_.is_mask(made) || (names_its_type(given) && plan_.is_narrow(given))) {
      node.tensors["value"] = plan_.tensor_for(made, fill_of(given), type);
    }
  }

  void add_node(const Node& given, Draft& draft) {
    Node node = given;
    node.last_uses.clear();
    node.captures.clear();
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (const std::optional<DType> type = plan_.wanted(given, i))
        node.inputs[i] = in_type(node.inputs[i], *type, draft);
    }
    for (auto& [name, graph] : node.graphs) {
      Draft inner{&draft};
      for (const Port& port : graph->inputs) inner.own.push_back(port.slot);
      for (const Node& member : graph->nodes)
        std::ranges::copy(member.outputs, std::back_inserter(inner.own));
      std::ranges::copy(rewrite(*graph, inner), std::back_inserter(node.captures));
      graph = std::make_shared<Graph>(std::move(inner.graph));
    }
    retype_attributes(given, node);
    std::vector<std::pair<Slot, Slot>> roundings;
    for (Slot& slot : node.outputs) {
      if (type_of(slot) == computed_in(slot)) continue;
      slot = roundings.emplace_back(add_value(slot, computed_in(slot), draft), slot).first;
    }
    draft.graph.nodes.push_back(std::move(node));
    for (const auto& ends : roundings) {
      const std::string name = roundings.size() == 1 ? given.name : model_.values[ends.second].name;
      add_cast(name, ends, type_of(ends.second), draft).module = given.module;
    }
  }

  /// Returns the outer values that it reads.
  std::vector<Slot> rewrite(const Graph& graph, Draft& draft) {
    draft.graph = {graph.inputs, graph.outputs};
    for (const Node& node : graph.nodes) add_node(node, draft);
    for (Port& port : draft.graph.outputs) {
      if (!forms_.is_wide(port.slot)) continue;
      if (draft.outer != nullptr) port.slot = in_type(port.slot, forms_.wide(), draft);
      if (draft.outer == nullptr) port.dtype = type_of(port.slot);
    }
    return order_nodes(draft.graph, draft.own, model_.values);
  }

  const FloatPlan& plan_;
  const FloatForms& forms_;
  const std::unordered_map<Slot, DType>& rounded_;
  Model model_;
};

}  // namespace

Model narrowed_model(const FloatPlan& plan, const std::unordered_map<Slot, DType>& rounded) {
  return ModelNarrower(plan, rounded).narrowed();
}

}  // namespace tensorop
