#pragma once

// What operators that are made for floats do with integers.

#include "reference/lines.hpp"
#include "reference/products.hpp"

namespace tensorop::reference {

/// a b, which wraps. Neither is transposed.
Tensor integer_product(const MatrixProduct& form, const Tensor& a, const Tensor& b, Range range);

/// The truncated logarithm of each line's sum, which wraps. With `of_exponentials`, the greatest element plus
/// that of the sum of exp(element - greatest), where each exponential is truncated too.
Answer integer_log_sum(const Tensor& input, const Lines& lines, bool of_exponentials, Range range);

}  // namespace tensorop::reference
