#include <algorithm>
#include <cmath>

#include "families/gemm/kernels.hpp"
#include "families/gemm/split_k.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// A work item's panels of B and its totals then take about 300 KiB, of its stack and of the L2 cache.
constexpr int cpu_tile_m = 288;
constexpr int cpu_tile_n_bytes = 512;
constexpr int cpu_tile_k = 256;

// Packing a row of A or a column of B costs as much as so many multiply-adds of vectors, at each k.
constexpr double row_packing_cost = 0.5;
constexpr double column_packing_cost = 1;

std::int64_t k_tile_length(const Contraction& gemm) {
  return gemm.has_long_sums() ? cpu_tile_k / 2 : cpu_tile_k;
}

// The error of adding up K tiles in turn grows with their number, so many are taken in runs.
std::int64_t run_length(const Contraction& gemm) {
  return (gemm.has_long_sums() ? 32 : 128) * k_tile_length(gemm);
}

struct CpuTile {
  std::int64_t m = 0;
  std::int64_t n = 0;
};

// Large tiles pack less, and small ones keep more cores busy.
CpuTile quickest_tile(const Contraction& gemm, CpuTile step, CpuTile most, int lanes,
                      const Features& features) {
  CpuTile best;
  double least = HUGE_VAL;
  for (std::int64_t m = step.m; m <= most.m; m += step.m) {
    for (std::int64_t n = step.n; n <= most.n; n += step.n) {
      const std::int64_t tiles = product(gemm.batch) * divide_up(gemm.m(), m) * divide_up(gemm.n(), n);
      const auto turns = static_cast<double>(divide_up(tiles, std::max(features.compute_units, 1)));
      const auto rows = static_cast<double>(m);
      const auto columns = static_cast<double>(n);
      const double time =
          turns * (rows * columns / lanes + rows * row_packing_cost + columns * column_packing_cost);
      if (time >= least) continue;
      least = time;
      best = {m, n};
    }
  }
  return best;
}

void describe_b(const Contraction& gemm, LaunchBuilder& launch) {
  const Factor& b = gemm.factors[1];
  launch.define("TRANSPOSED", b.patches && b.patches->transposed ? 1 : 0);
  launch.argument("b_elements", b.layout.span(gemm.batch));
  launch.divisor("all_taps", b.patches ? b.patches->total(&WindowAxis::kernel) : 1);
  if (!b.patches) return launch.define("AXES", 0);
  launch.argument("input_stride", b.layout.rows.front().stride);
  describe_patches(*b.patches, launch);
}

}  // namespace

// A step that is compiled in spares the processor a gather.
void define_addend_step(const Contraction& gemm, bool along_rows, LaunchBuilder& launch) {
  const auto& addend = gemm.epilogue.addend;
  const std::int64_t step =
      !addend ? 0 : (along_rows ? addend->layout.columns : addend->layout.rows).back().stride;
  if (step <= 1) return launch.define("ADDEND_STEP", step);
  launch.define("ADDEND_STEP", along_rows ? "arg_c_column_stride" : "arg_c_row_stride");
}

// M is a convolution's output channels and N its pixels, in both layouts.
void GemmCpu::emit(const Contraction& gemm, Destination& to) const {
  const auto& [a, b] = gemm.factors;
  // The weights of a transposed convolution have a stride for their channels, and another for their taps.
  const bool transposed = b.patches && b.patches->transposed;
  const std::int64_t a_stride = transposed ? a.layout.columns.front().stride : a.k_stride();
  const std::int64_t column_stride = gemm.output.columns.back().stride;
  const int real_bytes = size_of(computed_type(gemm.dtype()));
  const int lanes = simd_bytes / real_bytes;
  const CpuTile thread{thread_m, std::int64_t{thread_vectors} * lanes};
  const CpuTile most{cpu_tile_m / thread.m * thread.m, cpu_tile_n_bytes / real_bytes / thread.n * thread.n};
  const CpuTile tile = quickest_tile(gemm, thread, most, lanes, to.features);
  const std::int64_t m_tiles = divide_up(gemm.m(), tile.m);
  const std::int64_t n_tiles = divide_up(gemm.n(), tile.n);
  require_indexable(std::max({gemm.m() + most.m, gemm.n() + most.n, gemm.k() + cpu_tile_k}));

  LaunchBuilder launch(*this);
  launch.define("TILE_M", most.m);
  launch.define("TILE_N", most.n);
  launch.define("TILE_K", k_tile_length(gemm));
  launch.define("THREAD_M", thread.m);
  launch.define("THREAD_N", thread.n);
  launch.define("LANES", lanes);
  launch.define_type("factor", gemm.dtype());
  launch.define("COLUMN_MAJOR", column_stride == 1 ? 0 : 1);
  define_addend_step(gemm, column_stride == 1, launch);
  launch.define_list("K_MAJOR", Shape{a.k_major() && !transposed ? 1 : 0, b.k_major() ? 1 : 0});
  launch.arguments("mn_stride", Shape{a.mn_stride(), b.mn_stride()});
  launch.arguments("k_stride", Shape{a_stride, b.k_stride()});
  launch.argument("column_stride", column_stride);
  launch.define("LONG_K", gemm.k() > run_length(gemm) ? 1 : 0);
  launch.argument("run_length", run_length(gemm));
  launch.argument("tile_m", tile.m);
  launch.argument("tile_n", tile.n);
  launch.divisor("m_tiles", m_tiles);
  launch.divisor("n_tiles", n_tiles);
  describe_b(gemm, launch);
  const SplitK whole(gemm.k(), 1, 1, max_index);
  add_gemm_launches(gemm, whole, 1, {"uint", "uint"}, launch, product(gemm.batch) * m_tiles * n_tiles, to);
}

Fit GemmCpu::fit(const Contraction& /*gemm*/, const Features& features) {
  return features.serial_items && features.simd_bytes > 0 ? Fit::good : Fit::none;
}

std::vector<Choice> GemmCpu::choices(const Contraction& /*gemm*/, const Features& features) {
  const auto shaped = [](int bytes, int rows, int vectors) {
    return for_any_shape(GemmCpu{{1}, bytes, rows, vectors});
  };
  // Twelve sums leave room for the operands in 16 registers; AVX-512 has 32.
  const int native = features.simd_bytes;
  return {shaped(native, native == 64 ? 8 : 6, 2),
          shaped(native, 12, 2),
          shaped(native, 6, 4),
          shaped(native, 4, 2),
          shaped(32, 6, 2),
          shaped(16, 6, 2)};
}

}  // namespace tensorop
