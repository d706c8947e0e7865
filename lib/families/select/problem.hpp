#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// The first k along the middle axis of [outer, length, inner], in sorted order. Equals keep their order; the
/// zeros are equal, and so are all NaNs, which are the largest. Reads: input. Writes: values, indices.
struct SortProblem {
  DType dtype = DType::f32;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  std::int64_t k = 1;
  bool descending = false;
  DType index_type = DType::i32;
};

/// Greedy non-maximum suppression, for each class of each batch. The marks are an i32 for each box in the
/// order of the scores: 1 for a candidate before, and for a kept box after. Reads: f32 boxes, their i32
/// order. Writes: marks, in place.
struct SuppressProblem {
  std::int64_t batches = 1;
  std::int64_t classes = 1;
  std::int64_t boxes = 1;
  std::int64_t most = 1;  ///< For each class.
  float threshold = 0;    ///< Of intersection over union.
  bool centered = false;
};

/// The coordinates of the elements that are not zero, in an input that is not empty. Reads: input. Writes:
/// coordinates, densely as [rank, count]; the count, as an i32.
struct CompactProblem {
  TensorInfo input;
  DType index_type = DType::i64;
};

std::vector<Choice> choices(const CompactProblem& problem, const Features& features);
void emit(const CompactProblem& problem, const Choice& choice, Destination& to);

std::vector<Choice> choices(const SortProblem& problem, const Features& features);
void emit(const SortProblem& problem, const Choice& choice, Destination& to);
void add_stages(const SortProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const SuppressProblem& problem, const Features& features);
void emit(const SuppressProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop
