#include "harness/models/drift.hpp"

#include <cmath>
#include <map>

namespace tensorop {
namespace {

// A mask's -1e9 must not loosen the other elements. It is told by its size, and by the gap below it.
double largest_unmasked(const TensorReader& tensor) {
  constexpr double least_mask = 1000;
  constexpr double least_gap = 100;
  std::map<int, double> largest_by_exponent;
  const std::int64_t block = block_bytes / size_of(tensor.dtype());
  for (std::int64_t first = 0; first < tensor.elements(); first += block) {
    const Tensor part = tensor.read({first, std::min(block, tensor.elements() - first)});
    for (std::int64_t i = 0; i < part.elements(); ++i) {
      const double size = std::abs(part.value(i));
      if (size == 0 || !std::isfinite(size)) continue;
      double& largest = largest_by_exponent[std::ilogb(size)];
      largest = std::max(largest, size);
    }
  }
  double largest = 0;
  for (const auto& [exponent, next] : largest_by_exponent) {
    if (next >= least_mask && next > least_gap * largest) break;
    largest = next;
  }
  return largest;
}

}  // namespace

Tolerance drift_tolerance(const TensorReader& golden) {
  const DType type = golden.dtype();
  if (!is_float(type)) return {};
  const double share = type == DType::bf16 ? 0x1p-5 : type == DType::f16 ? 0x1p-8 : 1e-4;
  return {share * largest_unmasked(golden), std::max(share, 1e-3)};
}

Comparison compare_after_many_layers(const TensorReader& actual, const TensorReader& golden,
                                     const StatedTolerance& stated) {
  return compare(actual, golden, stated.or_defaults(drift_tolerance(golden)));
}

}  // namespace tensorop
