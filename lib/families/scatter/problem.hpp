#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// A copy of data of [lines, extent, width], with updates of [lines, updates, width] applied in their order.
/// Each has an index along the extent, which is valid but may count from the end. A 16-bit float is summed or
/// multiplied in f32, and rounded once. Reads: data, indices, updates. Writes: output.
struct ScatterProblem {
  /// As reductions.inc numbers them.
  enum class Reduction { replace, add, multiply, maximum, minimum };

  DType dtype = DType::f32;
  Reduction reduction = Reduction::replace;
  DType index_type = DType::i32;
  std::int64_t lines = 1;
  std::int64_t extent = 1;
  std::int64_t updates = 1;
  std::int64_t width = 1;
  std::int64_t most_repeats = 1;  ///< A bound on the updates that have the same index.
};

std::vector<Choice> choices(const ScatterProblem& problem, const Features& features);
void emit(const ScatterProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ScatterProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
