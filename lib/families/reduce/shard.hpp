#pragma once

#include "families/reduce/problem.hpp"
#include "plan/sharding.hpp"

namespace tensorop {

/// Writes each tile's accumulators to `partials`, as part_of places them.
Tiling partial_tiling(const ReduceProblem& problem, ValueId input, ValueId partials);

}  // namespace tensorop
