#include "families/attention/launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

AttentionTile tensor_core_tile(const AttentionProblem& problem, const AttentionMma& kernel) {
  return {kernel.group / 32 * kernel.warp_m, kernel.tile_keys,
          static_cast<int>(round_up(even_piece(problem.value_size, 128), 16))};
}

std::int64_t tensor_core_local_bytes(const AttentionProblem& problem, const AttentionMma& kernel) {
  // As PITCH in the kernel.
  const auto row_bytes = [](std::int64_t elements) {
    return 2 * round_up(elements, elements <= 32 ? 16 : 64);
  };
  const AttentionTile tile = tensor_core_tile(problem, kernel);
  return tile.rows * row_bytes(problem.head_size) +
         (row_bytes(problem.head_size) + row_bytes(tile.values)) * tile.keys * kernel.stages;
}

}  // namespace

std::vector<Choice> AttentionMma::choices(const AttentionProblem& problem, const Features& features) {
  if (size_of(problem.dtype) != 2 || !suits_tensor_cores(problem)) return {};
  std::vector<AttentionMma> listed;
  for (const AttentionMma& kernel : {AttentionMma{{128}, 32, 64, 2},
                                     {{128}, 32, 32, 3},
                                     {{128}, 16, 64, 2},
                                     {{256}, 16, 64, 2},
                                     {{128}, 16, 128, 2},
                                     {{128}, 16, 32, 2},
                                     {{64}, 16, 64, 2},
                                     {{64}, 16, 32, 2},
                                     {{32}, 16, 32, 3},
                                     {{32}, 16, 64, 2}}) {
    const AttentionTile tile = tensor_core_tile(problem, kernel);
    // Beyond this many accumulators, a work item's registers spill.
    const bool spills = kernel.warp_m * (tile.keys + tile.values) / 32 > 160;
    if (!spills && kernel.group <= features.max_group_size &&
        tensor_core_local_bytes(problem, kernel) <= features.tensor_core_bytes)
      listed.push_back(with(kernel, &AttentionMma::splits,
                            is_short(problem, features) ? 1 : usual_splits(problem, tile, 4, features)));
  }
  // A tile that is more than half empty is wasted.
  std::ranges::stable_sort(listed, {}, [&](const AttentionMma& kernel) {
    const int rows = tensor_core_tile(problem, kernel).rows;
    if (is_short(problem, features)) return std::abs(rows - 32) + std::abs(kernel.tile_keys - 64) * 2;
    return rows >= 2 * problem.queries * problem.sharing ? rows : 0;
  });
  std::vector<Choice> result;
  std::ranges::transform(listed, std::back_inserter(result), for_any_shape);
  return result;
}

void AttentionMma::emit(const AttentionProblem& problem, Destination& to) const {
  LaunchBuilder launch = start_tensor_core_attention(problem, *this, FastPath::attention_mma);
  launch.define("WARP_M", warp_m);
  launch.define("STAGES", stages);
  add_attention_launches(problem, launch, tensor_core_tile(problem, *this), splits,
                         tensor_core_most_keys(problem),
                         group_for_each_tile(tensor_core_local_bytes(problem, *this)), to);
}

}  // namespace tensorop
