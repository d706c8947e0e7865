#include "ops/gemm/gemm_work.hpp"

#include <algorithm>

#include "ops/common.hpp"

namespace tensorop {

void count_products(Operation& operation, std::int64_t terms) {
  operation.flops = saturating_product(2 * operation.outputs[0].elements(), terms);
  operation.sum_length = std::max<std::int64_t>(terms, 1);
  const auto count = static_cast<double>(operation.sum_length);
  const DType type = operation.inputs[0].dtype;
  // Equal terms all round the same way, in runs of up to 4,096. The kernels shorten the runs of a long f32
  // sum, so that half a term can be the cap.
  operation.error.roundings = std::min(count, 4096.0) / 4;
  if (type == DType::f32) operation.error.most_roundings = std::max(0x1p23 / count, 64.0);
}

}  // namespace tensorop
