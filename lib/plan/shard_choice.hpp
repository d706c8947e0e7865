#pragma once

#include "plan/plan.hpp"

namespace tensorop {

/// How to solve a shard's problem: as near to the `unsharded` problem's choice as it allows, so that sums
/// keep their order. Extents are never compiled in, since the shards at each edge would need programs of
/// their own.
Choice shard_choice(const Problem& part, const Limits& limits, const Choice* unsharded);

}  // namespace tensorop
