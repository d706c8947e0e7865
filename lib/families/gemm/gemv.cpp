#include <algorithm>

#include "families/gemm/gemm.hpp"
#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Enough work items to hide the memory's latency.
std::int64_t vector_items(const Limits& limits) {
  return (limits.gpu ? 1024 : 256) * units_to_fill(limits);
}

// The elements in one read of the matrix: along its lines where the vector can be read alike, else across.
int chunk_lanes(const Product& product) {
  const auto& [vector, matrix] = product.factors;
  std::int64_t period = matrix.along() ? std::gcd(product.depth, matrix.line_stride)
                                       : std::gcd(product.columns, matrix.depth_stride);
  for (const std::int64_t stride : matrix.batch_strides) period = std::gcd(period, stride);
  if (matrix.along() ? !vector.along() : matrix.line_stride != 1) return 1;
  return widest_lanes(size_of(product.dtype), period);
}

}  // namespace

std::vector<Choice> vector_choices(const Product& product, const Limits& limits) {
  // `team` work items share a sum. Across the lines, neighbours read 512 bytes side by side.
  const bool along = product.factors[1].along();
  const int lanes = chunk_lanes(product);
  const std::int64_t loads = along ? product.depth / lanes : product.depth;
  const std::int64_t neighbours = along ? 1
                                        : floor_power_of_two(std::min<std::int64_t>(
                                              product.columns / lanes, 512 / lanes / size_of(product.dtype)));
  const Choice usual = make_choice("product_vectors", limits, !limits.gpu ? 64 : along ? 128 : 512);
  const auto with_team = [&](const Choice& choice, std::int64_t team) {
    return choice.with("team", std::min(floor_power_of_two(team), choice["group"]));
  };
  const std::int64_t team = std::min(loads / min_item_loads, usual["group"] / neighbours);
  std::vector<Choice> result{with_team(usual, limits.serial_items ? 1 : team), with_team(usual, 1)};
  for (const int group : {128, 256, 512}) {
    for (const int tasks : {1, 4, 8, 16, 32}) {
      if (group <= limits.max_group_size && (along || tasks > 4) && group / tasks <= loads) {
        result.push_back(with_team(usual.with("group", group), group / tasks));
      }
    }
  }
  return result;
}

void emit_vectors(const Product& product, const Choice& choice, Destination& to) {
  const auto& [vector, matrix] = product.factors;
  const int size = size_of(product.dtype);
  const int lanes = chunk_lanes(product);
  const int task_lanes = matrix.along() ? 1 : lanes;
  const int team = choice["team"];
  const int group_tasks = choice["group"] / team;
  const std::int64_t tasks = product.outputs() / task_lanes;
  const std::int64_t step = std::int64_t{team} * lanes / task_lanes;
  const std::int64_t to_fill =
      std::min(vector_items(to.limits) / (tasks * team), product.depth / step / min_item_loads);
  const std::int64_t parts =
      std::max({to_fill, divide_up(product.depth, max_item_loads * step), std::int64_t{1}});
  const SumPlan sum(product.depth, parts, step, max_item_loads * step);

  LaunchBuilder launch(choice.kernel, choice);
  ReducerCode({Reducer::Kind::sum}, product.dtype, product.depth).define(launch, to.limits);
  define_team(launch, team, matrix.along() ? 1 : group_tasks);
  launch.define("ALONG", matrix.along() ? 1 : 0);
  launch.define("LANES", lanes);
  launch.define("BATCH", size * lanes >= 4 || !to.limits.gpu ? 4 : 16);
  launch.define("A_UNIT", unit_type(size * lanes / task_lanes));
  launch.define("B_UNIT", unit_type(size * lanes));
  launch.divisor("tasks", tasks);
  launch.divisor("row_tasks", product.columns / task_lanes);
  launch.arguments("line_stride", Shape{vector.line_stride, matrix.line_stride});
  launch.arguments("depth_stride", Shape{vector.depth_stride, matrix.depth_stride});
  add_product_launches(product, sum, output_lanes(product, sum, task_lanes), launch,
                       divide_up(tasks * sum.parts, group_tasks), to);
}

}  // namespace tensorop
