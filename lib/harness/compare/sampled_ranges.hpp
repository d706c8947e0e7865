#pragma once

#include <vector>

#include "ops/operation.hpp"

namespace tensorop {

/// Disjoint, ascending ranges of about `budget` elements in all: the whole tensor if it is no larger, and
/// otherwise its start, its end, and places throughout where one of its axes starts again.
std::vector<Range> ranges_to_check(const Shape& shape, std::int64_t budget);

/// How many elements of an output the reference computes in a moment, up to `most`.
std::int64_t affordable_elements(const Operation& operation, int output, std::int64_t most);

}  // namespace tensorop
