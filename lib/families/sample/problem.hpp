#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Where one output row or column lies in the image: `weight` of the way from `low` to `high`.
struct Tap {
  std::int64_t low = 0;
  std::int64_t high = 0;
  float weight = 0;
  bool inside = true;
};

/// Samples an image of [N, H, W, C] on one grid for each box. Reads: image. Writes: f32 [boxes, rows,
/// columns, C].
struct SampleProblem {
  TensorInfo image;
  std::vector<std::int64_t> box_images;  ///< For each box, its index in N.
  std::vector<Tap> rows;                 ///< [boxes, rows]
  std::vector<Tap> columns;              ///< [boxes, columns]
  bool interpolate = true;               ///< Otherwise only `low` is read.
  float outside = 0;                     ///< The result where a row or a column is not inside.
};

std::vector<Choice> choices(const SampleProblem& problem, const Limits& limits);
void emit(const SampleProblem& problem, const Choice& choice, Destination& to);
void add_stages(const SampleProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
