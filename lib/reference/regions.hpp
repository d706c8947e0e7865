#pragma once

#include "reference/answer.hpp"

namespace tensorop::reference {

struct RegionBins {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  double scale = 1;
  bool half_pixel = false;
  std::int64_t ratio = 0;  ///< Samples along each axis of a bin; 0 for one in each pixel.
  bool maximum = false;
};

Answer roi_align(const Tensor& input, const Tensor& regions, const Tensor& images, const RegionBins& bins,
                 Range range);

/// Only the bins' extents and the scale count.
Tensor max_roi_pool(const Tensor& input, const Tensor& regions, const RegionBins& bins, Range range);

}  // namespace tensorop::reference
