#include "ops/product_work.hpp"

#include <algorithm>
#include <cmath>

#include "ops/common.hpp"

namespace tensorop {

void count_products(Operation& operation, std::int64_t terms, double scale, double addend_scale) {
  // The most terms that a kernel adds one after the other.
  constexpr std::int64_t longest_run = 4096;
  operation.flops = saturating_product(2 * operation.outputs[0].elements(), terms);
  operation.sum_length = std::max<std::int64_t>(terms, 1);
  // Terms of either sign stray from zero like a random walk. The matrix units also truncate as they add.
  const double walk =
      (size_of(operation.inputs[0].dtype) == 2 ? 2 : 1) * std::sqrt(static_cast<double>(terms));
  const bool has_addend = operation.inputs.size() > 2;
  operation.error.cancelling = [=](int, const auto& largest) {
    return std::abs(scale) * walk * largest(0) * largest(1) +
           (has_addend ? std::abs(addend_scale) * largest(2) : 0);
  };
  // Equal terms all round the same way.
  operation.error.roundings = static_cast<double>(std::min(terms, longest_run)) / 4;
}

}  // namespace tensorop
