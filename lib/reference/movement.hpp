#pragma once

#include <cstdint>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// The positions start, start + step, ... of one input axis.
struct SliceAxis {
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};

Tensor slice(const Tensor& input, const std::vector<SliceAxis>& axes, Range range);

Tensor copy(const Tensor& input, Range range);

Tensor paste(const Tensor& source, const Tensor& target, const Shape& offset, Range range);

enum class PadMode { constant, edge, reflect, symmetric, wrap };

struct Padding {
  Shape before;  ///< For every axis; a negative entry crops.
  Shape after;
  PadMode mode = PadMode::constant;
  Bits constant = 0;
};

Tensor pad(const Tensor& input, const Padding& padding, Range range);

}  // namespace tensorop::reference
