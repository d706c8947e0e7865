#pragma once

#include "ops/operation.hpp"

namespace tensorop {

/// Where a factor's terms of one sum lie: along the middle axis of [outer, length, inner], in one such line
/// or, for a convolution, in several.
struct FactorLines {
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// Sets the arithmetic and the error of an operation whose output is `scale` times sums of `terms` products
/// of its first two inputs, plus `addend_scale` times its third.
void count_products(Operation& operation, std::int64_t terms, FactorLines a, FactorLines b, double scale = 1,
                    double addend_scale = 1);

}  // namespace tensorop
