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
Error cycle_error(const Graph& graph, const Producers& producers, const std::vector<bool>& waiting,
                  const std::vector<ValueInfo>& values) {
  std::size_t at = std::ranges::find(waiting, true) - waiting.begin();
  for (std::vector<bool> seen(waiting.size());;) {
    const std::vector<Slot> slots = slots_read(graph.nodes[at]);
    const Slot slot = *std::ranges::find_if(
        slots, [&](Slot one) { return producers.contains(one) && waiting[producers.at(one)]; });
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
  std::vector<std::vector<std::size_t>> feeders(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const Slot slot : slots_read(graph.nodes[i])) {
      if (producers.contains(slot)) feeders[i].push_back(producers[slot]);
    }
  }
  const std::vector<std::size_t> order = running_order(feeders);
  std::vector<bool> waiting(count, true);
  for (const std::size_t place : order) waiting[place] = false;
  if (order.size() < count) throw cycle_error(graph, producers, waiting, values);
  std::vector<Node> sorted;
  sorted.reserve(count);
  for (const std::size_t place : order) sorted.push_back(std::move(graph.nodes[place]));
  graph.nodes = std::move(sorted);
}

}  // namespace

std::vector<std::size_t> running_order(const std::vector<std::vector<std::size_t>>& feeders) {
  std::vector<std::size_t> waiting(feeders.size());
  std::vector<std::vector<std::size_t>> readers(feeders.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < feeders.size(); ++i) {
    for (const std::size_t feeder : feeders[i]) readers[feeder].push_back(i);
    waiting[i] = feeders[i].size();
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t reader : readers[order.back()]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  return order;
}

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
