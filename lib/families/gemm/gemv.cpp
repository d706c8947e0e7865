#include <algorithm>

#include "families/gemm/kernels.hpp"
#include "families/gemm/split_k.hpp"
#include "families/reduce/row_lanes.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Enough work items to hide the memory's latency.
std::int64_t gemv_items(const Features& features) {
  return (features.gpu ? 1024 : 256) * units_to_fill(features);
}

// The elements in one read of the matrix: along K where the vector can be read alike, else along N.
int chunk_lanes(const Contraction& gemm) {
  const auto& [vector, matrix] = gemm.factors;
  std::int64_t period =
      matrix.k_major() ? std::gcd(gemm.k(), matrix.mn_stride()) : std::gcd(gemm.n(), matrix.k_stride());
  for (const std::int64_t stride : matrix.layout.batch_strides) period = std::gcd(period, stride);
  if (matrix.k_major() ? !vector.k_major() : matrix.mn_stride() != 1) return 1;
  return widest_lanes(size_of(gemm.dtype()), period);
}

// For a large B whose neighbours lie along N, gemv needs a second launch and gemm_wgmma does not.
bool wgmma_streams_better(const Contraction& gemm, const Features& features) {
  constexpr std::int64_t fewest_elements = 1 << 24;
  return features.wgmma && size_of(gemm.dtype()) == 2 && !gemm.factors[1].k_major() && gemm.n() % 8 == 0 &&
         gemm.n() >= 1024 && gemm.k() * gemm.n() >= fewest_elements;
}

}  // namespace

Fit Gemv::fit(const Contraction& gemm, const Features& features) {
  // Up to here, reading B once for each row of A beats filling a tile with them.
  constexpr std::int64_t max_vector_rows = 4;
  constexpr std::int64_t max_reread_elements = 1 << 16;
  constexpr std::int64_t max_untiled_outputs = 64;
  const bool few_rows = gemm.m() <= max_vector_rows && gemm.k() * gemm.n() <= max_reread_elements;
  const bool fills_no_tile = gemm.m() == 1 || few_rows || gemm.m() * gemm.n() <= max_untiled_outputs;
  if (gemm.images() != nullptr || !fills_no_tile) return Fit::none;
  return wgmma_streams_better(gemm, features) ? Fit::fallback : Fit::good;
}

std::vector<Choice> Gemv::choices(const Contraction& gemm, const Features& features) {
  // `row_threads` work items share a sum. Along N, neighbours read 512 bytes side by side.
  const bool k_major = gemm.factors[1].k_major();
  const int lanes = chunk_lanes(gemm);
  const std::int64_t loads = k_major ? gemm.k() / lanes : gemm.k();
  const std::int64_t neighbours =
      k_major
          ? 1
          : floor_power_of_two(std::min<std::int64_t>(gemm.n() / lanes, 512 / lanes / size_of(gemm.dtype())));
  const LaunchSettings preferred = groups_of(!features.gpu ? 64 : k_major ? 128 : 512, features);
  const auto sharing = [](int group_size, std::int64_t threads) {
    return Gemv{{group_size}, std::min(floor_power_of_two(threads), group_size)};
  };
  const std::int64_t threads = std::min(loads / min_item_loads, preferred.group / neighbours);
  std::vector<Choice> result{sharing(preferred.group, features.serial_items ? 1 : threads),
                             sharing(preferred.group, 1)};
  for (const int size : {128, 256, 512}) {
    for (const int tasks : {1, 4, 8, 16, 32}) {
      if (size <= features.max_group_size && (k_major || tasks > 4) && size / tasks <= loads)
        result.emplace_back(sharing(size, size / tasks));
    }
  }
  return result;
}

void Gemv::emit(const Contraction& gemm, Destination& to) const {
  const auto& [vector, matrix] = gemm.factors;
  const int size = size_of(gemm.dtype());
  const int lanes = chunk_lanes(gemm);
  const int task_lanes = matrix.k_major() ? 1 : lanes;
  const int group_tasks = group / row_threads;
  const std::int64_t tasks = gemm.outputs() / task_lanes;
  const std::int64_t step = std::int64_t{row_threads} * lanes / task_lanes;
  const std::int64_t to_fill =
      std::min(gemv_items(to.features) / (tasks * row_threads), gemm.k() / step / min_item_loads);
  const std::int64_t longest = (gemm.has_long_sums() ? 128 : max_item_loads) * step;
  const std::int64_t splits = std::max({to_fill, divide_up(gemm.k(), longest), std::int64_t{1}});
  const SplitK split_k(gemm.k(), splits, step, longest);

  LaunchBuilder launch(*this);
  define_row_lanes(launch, {group, row_threads, matrix.k_major() ? 1 : group_tasks}, "Real", to.features);
  launch.define("K_MAJOR", matrix.k_major() ? 1 : 0);
  launch.define_type("factor", gemm.dtype());
  launch.define("LANES", lanes);
  launch.define("BATCH", size * lanes >= 4 || !to.features.gpu ? 4 : 16);
  launch.divisor("tasks", tasks);
  launch.divisor("row_tasks", gemm.n() / task_lanes);
  launch.arguments("mn_stride", Shape{vector.mn_stride(), matrix.mn_stride()});
  launch.arguments("k_stride", Shape{vector.k_stride(), matrix.k_stride()});
  add_gemm_launches(gemm, split_k, output_lanes(gemm, split_k, task_lanes),
                    {chunk_type(size * lanes / task_lanes), chunk_type(std::int64_t{size} * lanes)}, launch,
                    divide_up(tasks * split_k.splits, group_tasks), to);
}

}  // namespace tensorop
