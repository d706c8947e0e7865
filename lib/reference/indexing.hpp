#pragma once

#include <cstdint>
#include <vector>

#include "reference/answer.hpp"
#include "reference/pool.hpp"

namespace tensorop::reference {

Tensor gather_nd(const Tensor& data, const Tensor& indices, std::size_t batch_axes, const Shape& output,
                 Range range);
Tensor reverse_sequence(const Tensor& input, const Tensor& lengths, std::size_t time_axis, Range range);
Tensor trilu(const Tensor& input, std::int64_t diagonal, bool upper, Range range);
Tensor one_hot(const Tensor& indices, const Tensor& values, std::size_t axis, const Shape& output,
               Range range);

/// Each axis has the image's extent as its input, and the number of blocks as its output.
Answer col2im(const Tensor& columns, const std::vector<PoolAxis>& axes, Range range);

}  // namespace tensorop::reference
