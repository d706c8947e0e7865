#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Samples an image of [N, H, W, C] on one grid for each box. Writes: f32 [boxes, rows, columns, C].
/// Reads: image, f32 [boxes, 4] of (y1, x1, y2, x2), and for each box its index in N. A box whose index is
/// not in N lies outside the image.
struct SampleProblem {
  TensorInfo image;
  std::int64_t boxes = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  DType index_type = DType::i32;  ///< Or i64.
  bool interpolate = true;        ///< Otherwise the nearest pixel is read.
  float outside = 0;              ///< The result where a row or a column is outside the image.
  /// For a shard: in place of boxes and indices it reads the table of taps that sample.inc describes.
  bool given_taps = false;

  /// The chunks that a pixel is read in, which are what a tap's offsets count.
  [[nodiscard]] std::int64_t pixel_chunks() const;
  [[nodiscard]] std::int64_t taps() const { return boxes * (rows + columns); }
};

std::vector<Choice> choices(const SampleProblem& problem, const Features& features);
void emit(const SampleProblem& problem, const Choice& choice, Destination& to);
void add_stages(const SampleProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
