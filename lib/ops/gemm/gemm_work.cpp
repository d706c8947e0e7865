#include "ops/gemm/gemm_work.hpp"

#include <algorithm>
#include <cmath>

#include "ops/common.hpp"

namespace tensorop {

void count_products(Operation& operation, std::int64_t terms, FactorLines a, FactorLines b, double scale,
                    double addend_scale) {
  operation.flops = saturating_product(2 * operation.outputs[0].elements(), terms);
  operation.sum_length = std::max<std::int64_t>(terms, 1);
  const auto count = static_cast<double>(operation.sum_length);
  const DType type = operation.inputs[0].dtype;
  // Terms of either sign stray from zero like a random walk. The tensor cores also truncate as they add.
  const double walk = (size_of(type) == 2 ? 6 : 3) * std::sqrt(count);
  const bool has_addend = operation.inputs.size() > 2;
  operation.error.cancelling = [=](int, const Magnitudes& inputs) {
    // By the root mean square of the loudest line, so that a few outliers do not loosen everything.
    const auto size = [&](int input, FactorLines lines) {
      return terms == 0 ? 0
                        : inputs.largest_norm(input, lines.length, lines.inner) /
                              std::sqrt(static_cast<double>(lines.length));
    };
    return std::abs(scale) * walk * size(0, a) * size(1, b) +
           (has_addend ? std::abs(addend_scale) * inputs.largest(2) : 0);
  };
  // Equal terms all round the same way, in runs of up to 4,096. The kernels shorten the runs of a long f32
  // sum, so that half a term can be the cap.
  operation.error.roundings = std::min(count, 4096.0) / 4;
  if (type == DType::f32) operation.error.most_roundings = std::max(0x1p23 / count, 64.0);
}

}  // namespace tensorop
