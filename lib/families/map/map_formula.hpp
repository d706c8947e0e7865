#pragma once

// Turns a row of the formula table into the map kernel's definitions.

#include <string>

#include "families/map/problem.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {

/// Defines FORMULA for one to three inputs, with the macros and arguments that it reads.
void define_formula(const MapProblem& problem, const Limits& limits, LaunchBuilder& launch);

/// Whether each output is some input's bits, whatever they mean.
bool only_moves_bits(const MapProblem& problem);

/// How a formula of any number of inputs combines some of them ahead of the rest.
struct Fold {
  std::string formula;
  DType dtype = DType::f32;  ///< Holds the result so far without rounding it.
};

Fold fold_of(const MapProblem& problem);

}  // namespace tensorop
