#include "model/node_order.hpp"

#include <queue>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

using Producers = std::unordered_map<Slot, std::size_t>;

std::vector<Slot> slots_read(const Node& node) {
  std::vector<Slot> slots = node.inputs;
  slots.insert(slots.end(), node.captures.begin(), node.captures.end());
  std::erase(slots, no_slot);
  return slots;
}

// Every node that is still waiting waits for another, so going back from one ends in a cycle.
Error cycle_error(const Graph& graph, const Producers& producers, const std::vector<std::size_t>& waiting,
                  const std::vector<ValueInfo>& values) {
  std::size_t at =
      std::ranges::find_if(waiting, [](std::size_t count) { return count > 0; }) - waiting.begin();
  for (std::vector<bool> seen(waiting.size());;) {
    const std::vector<Slot> slots = slots_read(graph.nodes[at]);
    const Slot slot = *std::ranges::find_if(
        slots, [&](Slot one) { return producers.contains(one) && waiting[producers.at(one)] > 0; });
    if (seen[at]) {
      return bad_input("{} is in a cycle: its input '{}' depends on its own output",
                       describe(graph.nodes[at]), printable(values[slot].name, 200));
    }
    seen[at] = true;
    at = producers.at(slot);
  }
}

void sort_nodes(Graph& graph, const std::vector<ValueInfo>& values) {
  const std::size_t count = graph.nodes.size();
  Producers producers;
  for (std::size_t i = 0; i < count; ++i) {
    for (const Slot slot : graph.nodes[i].outputs) producers[slot] = i;
  }
  std::vector<std::size_t> waiting(count);
  std::vector<std::vector<std::size_t>> readers(count);
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < count; ++i) {
    for (const Slot slot : slots_read(graph.nodes[i])) {
      if (!producers.contains(slot)) continue;
      readers[producers[slot]].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const std::size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < count) throw cycle_error(graph, producers, waiting, values);
  graph.nodes = std::move(sorted);
}

}  // namespace

std::vector<Slot> order_nodes(Graph& graph, const std::vector<Slot>& own,
                              const std::vector<ValueInfo>& values) {
  sort_nodes(graph, values);
  const std::unordered_set<Slot> is_own(own.begin(), own.end());
  std::set<Slot> outer;
  std::unordered_set<Slot> needed_later{no_slot};
  const auto is_last_use = [&](Slot slot) {
    if (!needed_later.insert(slot).second) return false;
    if (!is_own.contains(slot)) outer.insert(slot);
    // A loop's weights stay for its next round.
    return is_own.contains(slot) && !(values[slot].in_subgraph && values[slot].initializer);
  };
  for (const Port& output : graph.outputs) is_last_use(output.slot);
  for (std::size_t left = graph.nodes.size(); left > 0; --left) {
    Node& node = graph.nodes[left - 1];
    std::vector<Slot> slots = slots_read(node);
    slots.insert(slots.end(), node.outputs.begin(), node.outputs.end());
    std::ranges::copy_if(slots, std::back_inserter(node.last_uses), is_last_use);
  }
  return {outer.begin(), outer.end()};
}

}  // namespace tensorop
