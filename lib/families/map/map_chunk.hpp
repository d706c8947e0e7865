#pragma once

#include "families/map/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// More would leave a work item too few registers.
inline constexpr int most_map_inputs = 8;

/// Gives a launch what map_chunk.inc expects, and binds `operands`. If the problem has one more input than
/// those, it is the launch's own result.
void describe_map(const MapProblem& problem, int lanes, std::span<const ValueId> operands,
                  const Features& features, LaunchBuilder& launch);

}  // namespace tensorop
