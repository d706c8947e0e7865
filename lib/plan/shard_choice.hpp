#pragma once

#include "plan/plan.hpp"

namespace tensorop {

/// How to solve a piece's problem: as near to the `uncut` problem's choice as it allows, so that sums keep
/// their order. Extents are never compiled in, since the pieces at each edge would need programs of their
/// own.
Choice part_choice(const Problem& part, const Limits& limits, const Choice* uncut);

}  // namespace tensorop
