#pragma once

#include <cstdint>
#include <functional>

#include "tensor/tensor.hpp"

namespace tensorop {

/// Shares `range` out among the processor's cores, in pieces of at least `grain` elements.
/// Rethrows what a piece threw.
void parallel_for(Range range, std::int64_t grain, const std::function<void(Range)>& work);

/// As parallel_for over `count` elements, in blocks that start at multiples of `block`.
void for_each_block(std::int64_t count, std::int64_t block, const std::function<void(Range)>& work);

}  // namespace tensorop
