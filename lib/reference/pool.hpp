#pragma once

#include <cstdint>
#include <vector>

#include "reference/answer.hpp"

namespace tensorop::reference {

struct PoolAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
};

/// The windows over an input of [any leading axes, axes..., channels]. Each holds an input element.
struct Windows {
  std::vector<PoolAxis> axes;
  std::int64_t channels = 1;
};

/// An element of each window: a NaN if there is one, and +0 rather than -0.
Tensor max_pool(const Tensor& input, const Windows& windows, Range range);

/// The flat index of each window's first NaN, or else of the first of its greatest elements.
Tensor max_pool_indices(const Tensor& input, const Windows& windows, bool column_major, Range range);

/// The elements that `max_pool_indices` points at.
Tensor max_pool_at_indices(const Tensor& input, const Windows& windows, Range range);

Answer average_pool(const Tensor& input, const Windows& windows, bool count_padding, Range range);

Answer root_mean_square_pool(const Tensor& input, const Windows& windows, bool count_padding, Range range);

Answer lp_pool(const Tensor& input, const Windows& windows, double p, Range range);

}  // namespace tensorop::reference
