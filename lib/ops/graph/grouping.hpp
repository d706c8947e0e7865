#pragma once

#include "ops/graph/graph.hpp"

namespace tensorop::fusion {

/// With each op one launch, or nearly: a group or a plain operation, on whole values. `with_literals` lets a
/// formula take constants of one element as numbers, which then keep their type.
Graph grouped(const Graph& given, bool with_literals = true);

}  // namespace tensorop::fusion
