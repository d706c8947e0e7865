#pragma once

// The copy family's variants for a simplified copy whose input is contiguous along another axis than its
// last.

#include "families/copy/problem.hpp"
#include "plan/plan.hpp"

namespace tensorop {

/// None where the copy is no such thing.
std::vector<Choice> transpose_choices(const CopyProblem& copy, const Features& features);

void emit_transpose(const CopyProblem& copy, const Choice& choice, Destination& to);

}  // namespace tensorop
