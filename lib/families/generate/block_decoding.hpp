#pragma once

#include "families/generate/problem.hpp"

namespace tensorop {

/// The values of a code: its own, or those of a table of bitsandbytes. As decode_blocks.inc numbers them.
enum class Codebook { linear, fp4, nf4 };

/// Turns a tensor that is quantised in blocks along an axis into floats of its scales' type.
/// Reads: codes, scales, then those that it has of the zero points, the groups and the indices. Writes:
/// output.
struct BlockDecoding {
  /// Of u8, they are packed along the axis, which is then the last, and each line starts a new byte.
  TensorInfo codes;
  TensorInfo scales;
  /// Floats, or of the codes' type. Without any, the zero point is the middle code of u8, and otherwise 0.
  std::optional<TensorInfo> zero_points;
  Shape shape;  ///< Of the whole decoded tensor.
  std::size_t axis = 0;
  int bits = 8;
  std::int64_t block = 1;
  Codebook codebook = Codebook::linear;  ///< A table's codes have a byte's high bits first.
  std::optional<TensorInfo> groups;      ///< The block of each position, where they are not in turn.
  std::optional<TensorInfo> indices;     ///< If given, the output is gathered with them.
  std::size_t gather_axis = 0;

  [[nodiscard]] TensorInfo output() const;
  /// How many of a tensor's codes lie along the axis.
  [[nodiscard]] std::int64_t pitch_of(const TensorInfo& packed) const;
  [[nodiscard]] GenerateProblem problem() const;
};

}  // namespace tensorop
