#pragma once

#include <string_view>

#include "families/map/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// Whether the problem has 64-bit integers, which this device computes with as pairs of words.
bool needs_word_pairs(const MapProblem& problem, const Limits& limits);

/// As define_formula, for the row of that name in the table of formulas.
void define_pair_formula(const MapProblem& problem, std::string_view name, LaunchBuilder& launch);

}  // namespace tensorop
