#pragma once

#include "ops/operation.hpp"

namespace tensorop {

/// Sets the arithmetic and the error of an operation whose output is `scale` times sums of `terms` products
/// of its first two inputs, plus `addend_scale` times its third.
void count_products(Operation& operation, std::int64_t terms, double scale = 1, double addend_scale = 1);

}  // namespace tensorop
