#pragma once

#include "ops/operation.hpp"

namespace tensorop {

/// Sets the arithmetic and the relative error of an operation whose outputs are sums of `terms` products.
void count_products(Operation& operation, std::int64_t terms);

}  // namespace tensorop
