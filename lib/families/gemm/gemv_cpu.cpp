#include <algorithm>

#include "families/gemm/kernels.hpp"
#include "families/gemm/split_k.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

Fit GemvCpu::fit(const Contraction& gemm, const Features& features) {
  constexpr std::int64_t shortest_run = 32;
  if (!features.serial_items || features.simd_bytes == 0 || Gemv::fit(gemm, features) == Fit::none)
    return Fit::none;
  const auto& [vector, matrix] = gemm.factors;
  const bool has_runs = matrix.k_major()
                            ? vector.k_major() && gemm.k() >= shortest_run
                            : matrix.mn_stride() == 1 && gemm.n() >= shortest_run && gemm.k() > 0;
  return has_runs ? Fit::good : Fit::none;
}

std::vector<Choice> GemvCpu::choices(const Contraction& /*gemm*/, const Features& features) {
  return {GemvCpu{{1}, features.simd_bytes}, GemvCpu{{1}, 16}};
}

void GemvCpu::emit(const Contraction& gemm, Destination& to) const {
  // A strip's totals stay in the L1 cache.
  constexpr std::int64_t widest_strip = 2048;
  const auto& [vector, matrix] = gemm.factors;
  const int lanes = simd_bytes / size_of(computed_type(gemm.dtype()));
  // No sum has more terms than this, each of which is of a vector's lane or of eight lines.
  const std::int64_t terms = gemm.has_long_sums() ? 128 : 512;
  const std::int64_t step = matrix.k_major() ? lanes : 8;
  const SplitK split_k(gemm.k(), divide_up(gemm.k(), terms * step), step, terms * step);
  const std::int64_t lines = product(gemm.batch) * gemm.m();
  const std::int64_t to_fill = divide_up(std::max(to.features.compute_units, 1), lines * split_k.splits);
  const std::int64_t strips = std::max(to_fill, divide_up(gemm.n(), matrix.k_major() ? 64 : widest_strip));
  const std::int64_t strip = round_up(divide_up(gemm.n(), strips), 16);
  const std::int64_t row_tasks = divide_up(gemm.n(), strip);

  LaunchBuilder launch(*this);
  launch.define("K_MAJOR", matrix.k_major() ? 1 : 0);
  launch.define_type("factor", gemm.dtype());
  launch.define("LANES", lanes);
  launch.define("STRIP", widest_strip);
  define_addend_step(gemm, true, launch);
  launch.argument("strip", strip);
  launch.divisor("tasks", lines * row_tasks);
  launch.divisor("row_tasks", row_tasks);
  launch.arguments("mn_stride", Shape{vector.mn_stride(), matrix.mn_stride()});
  launch.arguments("k_stride", Shape{vector.k_stride(), matrix.k_stride()});
  add_gemm_launches(gemm, split_k, 1, {"uint", "uint"}, launch, lines * row_tasks * split_k.splits, to);
}

}  // namespace tensorop
