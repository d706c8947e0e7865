#pragma once

#include "model/model.hpp"

namespace tensorop {

/// The places of nodes, each after those of its `feeders`, and otherwise as they are. It leaves out those
/// that a cycle holds up.
std::vector<std::size_t> running_order(const std::vector<std::vector<std::size_t>>& feeders);

/// Puts each node after those that feed it, keeping the file's order where that does, and sets `last_uses`.
/// `own` are the slots that the graph defines. Returns the others that it reads. Refuses a cycle.
std::vector<Slot> order_nodes(Graph& graph, const std::vector<Slot>& own,
                              const std::vector<ValueInfo>& values);

}  // namespace tensorop
