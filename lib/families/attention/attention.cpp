// Chooses attention's kernel, and plans the portable one.

#include "families/attention/launches.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

AttentionTile portable_tile(const AttentionProblem& problem, const Choice& choice) {
  return {choice["group"] / 16 * choice["thread_rows"], 64, problem.value_size > 64 ? 128 : 64};
}

std::int64_t portable_local_bytes(const AttentionProblem& problem, const Choice& choice) {
  const AttentionTile tile = portable_tile(problem, choice);
  const int step = choice["step"];
  const int stage =
      std::max({(tile.rows + tile.keys) * (step / 4 + 1), step * tile.values / 4, 4 * tile.rows});
  return (17 * tile.rows + stage) * 4 * size_of(computed_type(problem.dtype));
}

// Short sums stay accurate; and llvmpipe ends a shader's loops after 65,535 rounds in all, in which a
// group may have to take its keys twice.
std::int64_t portable_most_keys(const AttentionProblem& problem, const Limits& limits) {
  if (limits.gpu || limits.serial_items) return 4096;
  const std::int64_t passes = problem.dtype == DType::f16 ? 1 : 2;
  const std::int64_t steps = 60'000 / passes / (6 * problem.head_size + 1500);
  if (steps == 0) throw unsupported("heads of {} elements are too long for its loops", problem.head_size);
  return 64 * steps;
}

std::vector<Choice> portable_attention_choices(const AttentionProblem& problem, const Limits& limits) {
  struct Settings {
    int group;
    int thread_rows;
    int step;
  };
  const std::int64_t rows = problem.queries * problem.sharing;
  std::vector<Choice> result;
  for (const Settings settings :
       {Settings{128, 8, 32}, {256, 4, 32}, {128, 4, 32}, {128, 4, 16}, {64, 4, 32}, {64, 4, 16}}) {
    Choice choice = make_choice("attention_tiled", limits, settings.group)
                        .with("thread_rows", settings.thread_rows)
                        .with("step", settings.step);
    choice.any_shape = true;
    if (settings.group <= limits.max_group_size &&
        portable_local_bytes(problem, choice) <= limits.local_memory_bytes)
      result.push_back(
          choice.with("splits", usual_splits(problem, portable_tile(problem, choice), 4, limits)));
  }
  if (result.empty()) throw unsupported("its groups and its local memory are too small for any tile");
  // A tile that is more than half empty is wasted. A large thread tile takes a software device long to
  // compile, and spills a small GPU's registers.
  const bool roomy = limits.gpu && !limits.few_registers;
  std::ranges::stable_sort(result, {}, [&](const Choice& choice) {
    const int tile_rows = portable_tile(problem, choice).rows;
    return (tile_rows >= 2 * rows ? tile_rows : 0) + (roomy ? 0 : choice["thread_rows"]);
  });
  return result;
}

}  // namespace

std::vector<Choice> choices(const AttentionProblem& problem, const Limits& limits) {
  std::vector<Choice> result = wgmma_attention_choices(problem, limits);
  std::ranges::move(mma_attention_choices(problem, limits), std::back_inserter(result));
  std::ranges::move(portable_attention_choices(problem, limits), std::back_inserter(result));
  const Choice usual = result.front();
  for (const int splits : {1, usual["splits"] / 2, 2 * usual["splits"]}) {
    const Choice other = usual.with("splits", splits);
    if (splits > 0 && 64 * splits < problem.keys + 64 && std::ranges::count(result, other) == 0)
      result.push_back(other);
  }
  return result;
}

void emit(const AttentionProblem& problem, const Choice& choice, Destination& to) {
  if (choice.kernel == attention_mma_kernel) return emit_mma_attention(problem, choice, to);
  if (choice.kernel == attention_wgmma_kernel) return emit_wgmma_attention(problem, choice, to);
  LaunchBuilder launch(choice.kernel, choice);
  const bool aligned =
      size_of(problem.dtype) < 8 && problem.head_size % 4 == 0 && problem.value_size % 4 == 0;
  launch.define("THREAD_ROWS", choice["thread_rows"]);
  launch.define("STEP", choice["step"]);
  launch.define("LANES", aligned ? 4 : 1);
  add_attention_launches(problem, launch, portable_tile(problem, choice), choice["splits"],
                         portable_most_keys(problem, to.limits),
                         group_for_each_tile(portable_local_bytes(problem, choice)), to);
}

}  // namespace tensorop
