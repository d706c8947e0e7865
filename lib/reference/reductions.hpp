#pragma once

#include "reference/answer.hpp"
#include "reference/lines.hpp"

namespace tensorop::reference {

enum class Reduction { sum, mean, max, min, product, l1, l2, sum_square, log_sum, log_sum_exp };

/// The result for an empty line.
Bits reduce_nothing(Reduction reduction, DType type);

Answer reduce(Reduction reduction, const Tensor& input, const Lines& lines, Range range);

/// The position of each line's greatest or least element; a NaN is both.
Tensor arg_extreme(bool greatest, bool last_of_equals, const Tensor& input, const Lines& lines, Range range);

/// Running sums or products.
Answer scan(Reduction reduction, bool exclusive, bool reverse, const Tensor& input, const Lines& lines,
            Range range);

}  // namespace tensorop::reference
