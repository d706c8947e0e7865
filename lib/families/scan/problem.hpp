#pragma once

#include <cstdint>
#include <vector>

#include "families/reduce/problem.hpp"

namespace tensorop {

/// Running sums along the middle axis of [outer, length, inner]. Reads: input. Writes: output.
struct ScanProblem {
  DType dtype = DType::f32;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  bool exclusive = false;
  bool reverse = false;
  /// If so, it also reads the sums to start from: [outer, inner] of the reducer's accumulators.
  bool carried = false;
  Reducer::Kind kind = Reducer::Kind::sum;  ///< Or sum_in_range, or product.
  bool merges = false;                      ///< Whether the input and the output are such accumulators too.
};

int accumulator_bytes(const ScanProblem& problem);

/// The scan that turns the totals of `parts` parts of the axis into what each starts from.
ScanProblem scan_of_totals(const ScanProblem& problem, std::int64_t parts);

std::vector<Choice> choices(const ScanProblem& problem, const Features& features);
void emit(const ScanProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ScanProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
