#include "families/attention/launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

AttentionTile tensor_core_tile(const AttentionProblem& problem, const AttentionMma& kernel) {
  return {kernel.group / 32 / kernel.key_warps.value_or(1) * kernel.warp_m, kernel.tile_keys,
          static_cast<int>(round_up(even_piece(problem.value_size, 128), 16))};
}

std::int64_t tensor_core_local_bytes(const AttentionProblem& problem, const AttentionMma& kernel) {
  // As PITCH in the kernel.
  const auto row_bytes = [](std::int64_t elements) {
    return 2 * round_up(elements, elements <= 32 ? 16 : 64);
  };
  const AttentionTile tile = tensor_core_tile(problem, kernel);
  const std::int64_t key_warps = kernel.key_warps.value_or(1);
  const std::int64_t stages = key_warps > 1 && problem.keys <= key_warps * tile.keys ? 1 : kernel.stages;
  const std::int64_t merged = (key_warps - 1) * tile.rows * (4 * tile.values + 32);
  return std::max(
      merged, tile.rows * row_bytes(problem.head_size) +
                  (row_bytes(problem.head_size) + row_bytes(tile.values)) * key_warps * tile.keys * stages);
}

// For one wave of groups, whose time is that of one warp's steps. The best guess comes first.
std::vector<AttentionMma> with_shared_keys(const AttentionProblem& problem, const Features& features) {
  std::vector<std::pair<double, AttentionMma>> ranked;
  const std::int64_t fragments = divide_up(problem.queries * problem.sharing, 16);
  for (const int tile_keys : {64, 32, 16}) {
    for (const int key_warps : {2, 4, 8}) {
      for (int row_warps = 1; row_warps <= std::min<std::int64_t>(fragments, 4); ++row_warps) {
        const AttentionMma kernel{{32 * row_warps * key_warps}, 16, tile_keys, 2, 1, key_warps};
        const AttentionTile tile = tensor_core_tile(problem, kernel);
        const std::int64_t groups = problem.batch * problem.kv_heads * divide_up(fragments, row_warps) *
                                    divide_up(problem.value_size, tile.values);
        const bool spills = kernel.group * (tile.keys / 2 + tile.values / 2 + 80) > 1 << 16;
        if (spills || groups > features.compute_units || kernel.group > features.max_group_size ||
            key_warps * tile_keys >= 2 * problem.keys ||
            tensor_core_local_bytes(problem, kernel) > features.tensor_core_bytes)
          continue;
        // In keys' worth of work: a step waits for its loads, and four warps run side by side.
        const auto steps = static_cast<double>(divide_up(problem.keys, key_warps * tile_keys));
        ranked.emplace_back(steps * (64 + tile_keys * std::max(1.0, kernel.group / 192.0)) + 4 * key_warps,
                            kernel);
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, AttentionMma>::first);
  std::vector<AttentionMma> best;
  for (const auto& [cost, kernel] : ranked) best.push_back(kernel);
  return best;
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
  const std::int64_t splits = splits_for_one_wave(problem, features);
  AttentionProblem part = problem;
  part.keys = divide_up(problem.keys, std::max<std::int64_t>(splits, 1));
  for (const AttentionMma& kernel :
       splits > 0 ? with_shared_keys(part, features) : std::vector<AttentionMma>()) {
    if (tensor_core_local_bytes(problem, kernel) <= features.tensor_core_bytes)
      result.emplace_back(with(kernel, &AttentionMma::splits, splits));
  }
  std::ranges::transform(listed, std::back_inserter(result), for_any_shape);
  return result;
}

void AttentionMma::emit(const AttentionProblem& problem, Destination& to) const {
  LaunchBuilder launch = start_tensor_core_attention(problem, *this, FastPath::attention_mma);
  launch.define("WARP_M", warp_m);
  launch.define("STAGES", stages);
  launch.define("KEY_WARPS", key_warps.value_or(1));
  add_attention_launches(problem, launch, tensor_core_tile(problem, *this), splits,
                         tensor_core_most_keys(problem),
                         group_for_each_tile(tensor_core_local_bytes(problem, *this)), to);
}

}  // namespace tensorop
