#pragma once

#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop {

/// Disjoint, ascending ranges of about `budget` elements in all: the whole tensor if it is no larger, and
/// otherwise its start, its end, and places throughout where one of its axes starts again.
std::vector<Range> ranges_to_check(const Shape& shape, std::int64_t budget);

}  // namespace tensorop
