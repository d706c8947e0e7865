#pragma once

// The first half of a normalisation, for whoever has to run it apart from the second.

#include "families/normalize/problem.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"

namespace tensorop {

/// Writes a total for each [outer, inner].
ReduceProblem line_totals(const NormalizeProblem& problem);

/// In place of that for local_response: writes a total for each element.
WindowProblem local_totals(const NormalizeProblem& problem);

/// The size of one total.
int total_bytes(const NormalizeProblem& problem);

}  // namespace tensorop
