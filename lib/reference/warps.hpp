#pragma once

#include "reference/answer.hpp"
#include "reference/pool.hpp"

namespace tensorop::reference {

struct GridSampling {
  enum class Outside { zeros, border, reflection };

  int taps = 2;  ///< Along an axis: 1 for nearest, 2 for linear, 4 for cubic.
  Outside outside = Outside::zeros;
  bool align_corners = false;
};

Answer grid_sample(const Tensor& input, const Tensor& grid, const GridSampling& sampling, Range range);

/// `extents` are the grid's.
Answer affine_grid(const Tensor& theta, const Shape& extents, bool align_corners, Range range);

struct Deformation {
  std::vector<PoolAxis> axes;
  std::int64_t groups = 1;
  std::int64_t offset_groups = 1;
  const Tensor* bias = nullptr;
  const Tensor* mask = nullptr;
};

Answer deform_conv(const Tensor& input, const Tensor& weights, const Tensor& offsets, const Deformation& form,
                   Range range);

}  // namespace tensorop::reference
