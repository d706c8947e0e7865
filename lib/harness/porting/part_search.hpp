#pragma once

#include "editing/model_parts.hpp"

namespace tensorop {

/// A set of nodes that `fails`, and from which none can be left out, given that `pool` fails. The first node
/// takes a binary search. Each other takes a few tries if it lies beside one that was found, and else another
/// search.
NodePlaces smallest_failing(const ModelParts& parts, std::vector<std::size_t> pool,
                            const std::function<bool(const NodePlaces&)>& fails);

}  // namespace tensorop
