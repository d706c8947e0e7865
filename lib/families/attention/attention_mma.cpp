#include "families/attention/launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

AttentionTile tensor_core_tile(const AttentionProblem& problem, const Choice& choice) {
  return {choice["group"] / 32 * choice["warp_m"], choice["tile_keys"],
          static_cast<int>(round_up(even_piece(problem.value_size, 128), 16))};
}

std::int64_t tensor_core_local_bytes(const AttentionProblem& problem, const Choice& choice) {
  // As PITCH in the kernel.
  const auto row_bytes = [](std::int64_t elements) {
    return 2 * round_up(elements, elements <= 32 ? 16 : 64);
  };
  const AttentionTile tile = tensor_core_tile(problem, choice);
  return tile.rows * row_bytes(problem.head_size) +
         (row_bytes(problem.head_size) + row_bytes(tile.values)) * tile.keys * choice["stages"];
}

}  // namespace

std::vector<Choice> mma_attention_choices(const AttentionProblem& problem, const Limits& limits) {
  struct Settings {
    int warps;
    int warp_m;
    int tile_keys;
    int stages;
  };
  if (size_of(problem.dtype) != 2 || !suits_tensor_cores(problem)) return {};
  std::vector<Choice> result;
  for (const Settings settings : {Settings{4, 32, 64, 2},
                                  {4, 32, 32, 3},
                                  {4, 16, 64, 2},
                                  {8, 16, 64, 2},
                                  {4, 16, 128, 2},
                                  {4, 16, 32, 2},
                                  {2, 16, 64, 2},
                                  {2, 16, 32, 2},
                                  {1, 16, 32, 3},
                                  {1, 16, 64, 2}}) {
    Choice choice = make_choice(attention_mma_kernel, limits, 32 * settings.warps)
                        .with("warp_m", settings.warp_m)
                        .with("tile_keys", settings.tile_keys)
                        .with("stages", settings.stages);
    choice.any_shape = true;
    const AttentionTile tile = tensor_core_tile(problem, choice);
    // Beyond this many accumulators, a work item's registers spill.
    const bool spills = settings.warp_m * (tile.keys + tile.values) / 32 > 160;
    if (!spills && tensor_core_local_bytes(problem, choice) <= limits.tensor_core_bytes)
      result.push_back(choice.with("splits", usual_splits(problem, tile, 4, limits)));
  }
  // A tile that is more than half empty is wasted.
  std::ranges::stable_sort(result, {}, [&](const Choice& choice) {
    const int rows = tensor_core_tile(problem, choice).rows;
    return rows >= 2 * problem.queries * problem.sharing ? rows : 0;
  });
  return result;
}

void emit_mma_attention(const AttentionProblem& problem, const Choice& choice, Destination& to) {
  LaunchBuilder launch = start_tensor_core_attention(problem, choice);
  launch.define("WARP_M", choice["warp_m"]);
  launch.define("STAGES", choice["stages"]);
  add_attention_launches(problem, launch, tensor_core_tile(problem, choice), choice["splits"],
                         tensor_core_most_keys(problem),
                         group_for_each_tile(tensor_core_local_bytes(problem, choice)), to);
}

}  // namespace tensorop
