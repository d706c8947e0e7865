#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Scaled coordinates of regions must be below this, so that f32 can tell their samples apart.
inline constexpr std::int64_t farthest_region_edge = 1 << 22;

/// Pools regions of [images, channels, height, width] into [regions, channels, rows, columns], as ONNX's
/// RoiAlign and MaxRoiPool do. Reads: input, regions, and but for greatest_pixel their images. Writes:
/// output.
struct RegionProblem {
  /// As pool_regions.inc numbers them.
  enum class Pooling { mean_of_samples, greatest_term, greatest_pixel };

  TensorInfo input;
  Shape output;
  Pooling pooling = Pooling::mean_of_samples;
  DType region_type = DType::f32;
  DType index_type = DType::i64;
  double scale = 1;
  bool half_pixel = false;
  std::int64_t ratio = 0;  ///< Samples along each axis of a bin; 0 for one in each pixel.
};

std::vector<Choice> choices(const RegionProblem& problem, const Features& features);
void emit(const RegionProblem& problem, const Choice& choice, Destination& to);
void add_stages(const RegionProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
