#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Reads: [matrices, size, size], in the type that `result` is computed in. Writes: [matrices].
struct DeterminantProblem {
  DType result = DType::f32;
  std::int64_t matrices = 1;
  std::int64_t size = 1;
};

std::vector<Choice> choices(const DeterminantProblem& problem, const Features& features);
void emit(const DeterminantProblem& problem, const Choice& choice, Destination& to);
void add_stages(const DeterminantProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
