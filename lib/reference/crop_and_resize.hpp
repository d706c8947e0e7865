#pragma once

#include <cstdint>

#include "reference/answer.hpp"

namespace tensorop::reference {

struct Crops {
  std::int64_t height = 1;
  std::int64_t width = 1;
  bool bilinear = true;
  float extrapolation = 0;
};

/// Every box index must lie inside the batch.
Answer crop_and_resize(const Tensor& image, const Tensor& boxes, const Tensor& box_indices,
                       const Crops& crops, Range range);

}  // namespace tensorop::reference
