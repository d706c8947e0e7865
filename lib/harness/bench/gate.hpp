#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/bench/measurement.hpp"

namespace tensorop {

/// A sentence for each kind of row that a gate cannot judge: too noisy, no longer running, or on one side
/// only.
std::vector<std::string> gaps_in_gate(const Baseline& baseline, std::span<const BenchResult> results);

}  // namespace tensorop
