#pragma once

#include "plan/plan.hpp"

namespace tensorop {

/// Which of the `listed` choices solves a shard's problem: as near to the `unsharded` problem's choice as it
/// allows, so that sums keep their order. Extents are never compiled in, since the shards at each edge would
/// need programs of their own.
Choice shard_choice(std::vector<Choice> listed, const Choice* unsharded);

}  // namespace tensorop
