#include <algorithm>

#include "families/gemm/split_k.hpp"
#include "families/reduce/row_lanes.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Enough work items to hide the memory's latency.
std::int64_t gemv_items(const Limits& limits) {
  return (limits.gpu ? 1024 : 256) * units_to_fill(limits);
}

// The elements in one read of the matrix: along K where the vector can be read alike, else along N.
int chunk_lanes(const Gemm& gemm) {
  const auto& [vector, matrix] = gemm.operands;
  std::int64_t period =
      matrix.k_major() ? std::gcd(gemm.k, matrix.mn_stride) : std::gcd(gemm.n, matrix.k_stride);
  for (const std::int64_t stride : matrix.batch_strides) period = std::gcd(period, stride);
  if (matrix.k_major() ? !vector.k_major() : matrix.mn_stride != 1) return 1;
  return widest_lanes(size_of(gemm.dtype), period);
}

}  // namespace

std::vector<Choice> gemv_choices(const Gemm& gemm, const Limits& limits) {
  // `row_threads` work items share a sum. Along N, neighbours read 512 bytes side by side.
  const bool k_major = gemm.operands[1].k_major();
  const int lanes = chunk_lanes(gemm);
  const std::int64_t loads = k_major ? gemm.k / lanes : gemm.k;
  const std::int64_t neighbours =
      k_major ? 1
              : floor_power_of_two(std::min<std::int64_t>(gemm.n / lanes, 512 / lanes / size_of(gemm.dtype)));
  const Choice usual = make_choice("gemv", limits, !limits.gpu ? 64 : k_major ? 128 : 512);
  const auto with_row_threads = [&](const Choice& choice, std::int64_t row_threads) {
    return choice.with("row_threads", std::min(floor_power_of_two(row_threads), choice["group"]));
  };
  const std::int64_t row_threads = std::min(loads / min_item_loads, usual["group"] / neighbours);
  std::vector<Choice> result{with_row_threads(usual, limits.serial_items ? 1 : row_threads),
                             with_row_threads(usual, 1)};
  for (const int group : {128, 256, 512}) {
    for (const int tasks : {1, 4, 8, 16, 32}) {
      if (group <= limits.max_group_size && (k_major || tasks > 4) && group / tasks <= loads) {
        result.push_back(with_row_threads(usual.with("group", group), group / tasks));
      }
    }
  }
  return result;
}

void emit_gemv(const Gemm& gemm, const Choice& choice, Destination& to) {
  const auto& [vector, matrix] = gemm.operands;
  const int size = size_of(gemm.dtype);
  const int lanes = chunk_lanes(gemm);
  const int task_lanes = matrix.k_major() ? 1 : lanes;
  const int row_threads = choice["row_threads"];
  const int group_tasks = choice["group"] / row_threads;
  const std::int64_t tasks = gemm.outputs() / task_lanes;
  const std::int64_t step = std::int64_t{row_threads} * lanes / task_lanes;
  const std::int64_t to_fill =
      std::min(gemv_items(to.limits) / (tasks * row_threads), gemm.k / step / min_item_loads);
  const std::int64_t longest = (gemm.has_long_sums() ? 128 : max_item_loads) * step;
  const std::int64_t splits = std::max({to_fill, divide_up(gemm.k, longest), std::int64_t{1}});
  const SplitK split_k(gemm.k, splits, step, longest);

  LaunchBuilder launch(choice.kernel, choice);
  define_row_lanes(launch, {choice["group"], row_threads, matrix.k_major() ? 1 : group_tasks, task_lanes},
                   "Real", to.limits);
  launch.define("K_MAJOR", matrix.k_major() ? 1 : 0);
  launch.define("LANES", lanes);
  launch.define("BATCH", size * lanes >= 4 || !to.limits.gpu ? 4 : 16);
  launch.divisor("tasks", tasks);
  launch.divisor("row_tasks", gemm.n / task_lanes);
  launch.arguments("mn_stride", Shape{vector.mn_stride, matrix.mn_stride});
  launch.arguments("k_stride", Shape{vector.k_stride, matrix.k_stride});
  add_gemm_launches(gemm, split_k, output_lanes(gemm, split_k, task_lanes),
                    {chunk_type(size * lanes / task_lanes), chunk_type(std::int64_t{size} * lanes)}, launch,
                    divide_up(tasks * split_k.splits, group_tasks), to);
}

}  // namespace tensorop
