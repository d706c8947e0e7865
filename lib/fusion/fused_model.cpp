#include "fusion/fused_model.hpp"

#include <algorithm>

#include "fusion/traced_model.hpp"
#include "model/node_order.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

using fusion::none;

// Writes a grouped graph as a model.
class ModelWriter {
 public:
  ModelWriter(const Model& original, const fusion::Graph& graph,
              const std::map<int, std::vector<Slot>>& slots_read)
      : original_(original),
        graph_(graph),
        slots_read_(slots_read),
        fused_{original},
        slots_(graph.values.size(), no_slot),
        is_made_(original.values.size()),
        node_of_op_(graph.ops.size(), none) {
    fused_.model.graph.nodes.clear();
    // Those that are read by their slots choose first.
    for (const fusion::Op& op : graph.ops) {
      for (std::size_t i = 0; !op.operation && i < op.inputs.size(); ++i)
        offer(slots_read.at(op.origin)[i], op.inputs[i]);
    }
    for (const bool same_shape : {true, false}) {
      for (const auto& [slot, view] : graph.named) {
        if (!same_shape || view.info == graph.values[view.value].info) offer(slot, view);
      }
    }
  }

  FusedModel write() {
    for (const fusion::Op& op : graph_.ops) op.operation ? add_group(op) : add_opaque(op);
    name_nodes();
    for (const auto& [slot, view] : graph_.named) {
      if (!is_made_[slot] && graph_.maker(view) != nullptr)
        fused_.aliases.emplace(slots_[view.value], FusedModel::Alias{slot, view.places, view.shape()});
    }
    std::vector<Slot> own;
    for (Slot slot = 0; slot < std::ssize(values()); ++slot) {
      if (!values()[slot].in_subgraph) own.push_back(slot);
    }
    order_nodes(fused_.model.graph, own, values());
    return std::move(fused_);
  }

 private:
  std::vector<ValueInfo>& values() { return fused_.model.values; }
  std::vector<Node>& nodes() { return fused_.model.graph.nodes; }
  [[nodiscard]] const Node& origin_of(const fusion::Op& op) const {
    return original_.graph.nodes[std::min<std::size_t>(op.origin, original_.graph.nodes.size() - 1)];
  }

  // A node gives only its first output another shape.
  void offer(Slot slot, const fusion::View& view) {
    const fusion::Op* maker = graph_.maker(view);
    if (maker == nullptr || slots_[view.value] != no_slot || is_made_[slot] || !graph_.is_whole(view) ||
        (view.value != maker->outputs[0] && view.info != graph_.values[view.value].info))
      return;
    slots_[view.value] = slot;
    shapes_[view.value] = view.shape();
    is_made_[slot] = true;
  }

  Slot slot_of(int value, const Node& origin) {
    if (value == none) return no_slot;
    const fusion::GraphValue& known = graph_.values[value];
    Slot& slot = slots_[value];
    if (slot == no_slot && known.name != none) slot = known.name;
    if (slot != no_slot) return slot;
    const std::string name = fmt::format("{} (fused value {})", origin.name, value);
    values().push_back({.name = name, .is_internal = true});
    if (known.data)
      values().back().initializer = TensorSource{.name = name, .info = known.info, .load = known.data};
    return slot = static_cast<Slot>(values().size()) - 1;
  }

  Node& add_node(const Node& origin, Call call, std::span<const fusion::View> inputs) {
    Node node{.name = origin.name,
              .module = origin.module,
              .op_type = origin.op_type,
              .domain = origin.domain,
              .schema = &find_operator(call.operation.name)};
    for (const fusion::View& input : inputs) node.inputs.push_back(slot_of(input.value, origin));
    node.prepared = std::make_shared<const Call>(std::move(call));
    return nodes().emplace_back(std::move(node));
  }

  void add_group(const fusion::Op& op) {
    Call call{*op.operation, op.params};
    if (const auto shape = shapes_.find(op.outputs[0]);
        shape != shapes_.end() && shape->second != call.operation.outputs[0].shape)
      call.node_shape = shape->second;
    node_of_op_[&op - graph_.ops.data()] = static_cast<int>(nodes().size());
    Node& node = add_node(origin_of(op), std::move(call), op.inputs);
    for (const int output : op.outputs) node.outputs.push_back(slot_of(output, origin_of(op)));
  }

  void add_opaque(const fusion::Op& op) {
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      const fusion::View& view = op.inputs[i];
      const Slot slot = slots_read_.at(op.origin)[i];
      if (is_made_[slot] || graph_.values[view.value].name == slot) continue;
      const auto params = std::make_shared<const Json>(Json::object());
      add_node(origin_of(op), {configure(find_operator("identity"), *params, {&view.info, 1}), params},
               {&view, 1})
          .outputs = {slot};
      nodes().back().name = values()[slot].name;
      is_made_[slot] = true;
    }
    if (op.origin == std::ssize(original_.graph.nodes)) return;
    node_of_op_[&op - graph_.ops.data()] = static_cast<int>(nodes().size());
    nodes().emplace_back(origin_of(op)).last_uses.clear();
  }

  // For each of the original nodes, the new one that does its work. One that left no op belongs to the node
  // that makes its result; or if that is not made, to its first user's.
  [[nodiscard]] std::vector<int> owners() const {
    const std::vector<Node>& before = original_.graph.nodes;
    std::vector<int> found(before.size() + 1, none);
    // The ops that a node gave rise to on constants, and copies, count last.
    for (const int rank : {0, 1, 2}) {
      for (const fusion::Op& op : graph_.ops) {
        const bool is_constant = op.operation && graph_.values[op.outputs[0]].constant;
        if ((is_constant ? 0 : op.is("copy") ? 1 : 2) != rank) continue;
        for (const int origin : op.merged.empty() ? std::vector{op.origin} : op.merged)
          found[origin] = node_of_op_[&op - graph_.ops.data()];
      }
    }
    std::vector<int> first_user(original_.values.size(), none);
    for (std::size_t i = before.size(); i-- > 0;) {
      for (const Slot slot : before[i].outputs) {
        if (found[i] != none || slot == no_slot) continue;
        const auto view = graph_.named.find(slot);
        const int maker = view == graph_.named.end() ? none : graph_.values[view->second.value].maker;
        found[i] = maker != none && graph_.ops[maker].operation ? node_of_op_[maker] : first_user[slot];
      }
      for (const Slot slot : before[i].inputs) {
        if (slot != no_slot && found[i] != none) first_user[slot] = found[i];
      }
    }
    return found;
  }

  // A node keeps its main node's name if it owns that. The others that arose from it get a number.
  void name_nodes() {
    const std::vector<int> owner = owners();
    std::set<std::string> taken;
    for (std::size_t i = 0; i < original_.graph.nodes.size(); ++i) {
      const Node& member = original_.graph.nodes[i];
      taken.insert(member.name);
      if (owner[i] != none && member.kind != Node::Kind::constant)
        nodes()[owner[i]].members.push_back(member.name);
    }
    std::map<std::string, int> numbers;
    for (Node& node : nodes()) {
      if (std::ranges::count(node.members, node.name) > 0) continue;
      const std::string stem = node.name;
      do {
        node.name = fmt::format("{}#{}", stem, ++numbers[stem]);
      } while (!taken.insert(node.name).second);
    }
  }

  const Model& original_;
  const fusion::Graph& graph_;
  const std::map<int, std::vector<Slot>>& slots_read_;
  FusedModel fused_;
  std::vector<Slot> slots_;  // Of the graph's values.
  std::map<int, Shape> shapes_;
  std::vector<bool> is_made_;  // For the original's slots.
  std::vector<int> node_of_op_;
};

}  // namespace

FusedModel fuse(const Model& model, const Interpreter& start, const std::set<Slot>& kept,
                const fusion::Options& options) {
  if (model.graph.nodes.empty()) return {model};
  const fusion::TracedModel traced = fusion::trace(model, start, kept);
  const fusion::Graph graph =
      fusion::grouped(fusion::optimized(traced.graph, options), options.with_literals);
  return ModelWriter(model, graph, traced.slots_read).write();
}

}  // namespace tensorop
