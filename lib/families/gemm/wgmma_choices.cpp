// Lists gemm_wgmma's tilings for a problem, and ranks them by the cost model.

#include <algorithm>
#include <deque>
#include <set>

#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

struct RankedTiling {
  WgmmaTiling tiling;
  Packings packings;
  double time;
};

std::vector<WgmmaTiling> tile_shapes(const Contraction& gemm) {
  const bool f32 = gemm.dtype == DType::f32;
  std::vector<WgmmaTiling> shapes;
  for (const int m : {64, 128, 192, 256}) {
    for (const int n : {16, 32, 48, 64, 96, 112, 128, 160, 192, 208, 256}) {
      const bool too_large = f32 ? n > 128 || m * n > 128 * 128 : m * n > 192 * 192;
      if (too_large || m >= gemm.m() + 64 || (n > 16 && n >= 2 * gemm.n())) continue;
      for (const int k : {32, 64}) {
        if (k == 32 || gemm.k() > 32) shapes.push_back({m, n, k});
      }
    }
  }
  return shapes;
}

// Split-K: where there are too few tiles to keep the device busy, several groups share each.
std::vector<int> splits_worth_trying(const WgmmaShape& shape, std::int64_t groups) {
  std::vector<int> splits{1};
  const std::int64_t most = std::min(groups / shape.tiles, shape.k_tiles);
  for (const std::int64_t wanted : {most / 4, most / 2, most}) {
    const std::int64_t even =
        divide_up(shape.k_tiles, divide_up(shape.k_tiles, std::max<std::int64_t>(wanted, 1)));
    if (even > splits.back()) splits.push_back(static_cast<int>(even));
  }
  return splits;
}

void add_variants(std::span<const Contraction> gemms, WgmmaTiling tiling, const Packings& packings,
                  const Limits& limits, std::vector<RankedTiling>& ranked) {
  const WgmmaShape shape(gemms.front(), tiling);
  const auto& [a, b] = shape.loaders;
  const bool held = a.by_registers() || b.by_registers();
  const bool uses_tma = a.kind == Loader::Kind::tma || b.kind == Loader::Kind::tma || shape.tma_stores;
  // Loads to registers are under way in the cache, which has what local memory leaves.
  tiling.stages = std::min(shape.most_stages, held ? tiling.producers + 2 : 8);
  const bool fits =
      !shape.spills && tiling.stages >= std::max(gemms.front().dtype == DType::f32 ? 2 : 3, tiling.producers);
  const bool idle_groups =
      shape.tiles * shape.k_tiles <= std::int64_t{limits.compute_units} * (tiling.residents - 1);
  const bool idle_producers = tiling.producers > (held ? 3 : a.loads + b.loads > 16 ? 2 : 1);
  const bool short_for_nothing =
      tiling.k == 32 && !held && gemms.front().dtype != DType::f32 && gemms.front().k() > 160;
  // Alone, a producer has no loads under way while it stores.
  const bool stalls =
      held && tiling.producers * tiling.residents == 1 && shape.tiles * shape.k_tiles > limits.compute_units;
  if (!fits || stalls || idle_groups || idle_producers || short_for_nothing || uses_tma != tiling.tma) return;
  for (const int splits : splits_worth_trying(shape, std::int64_t{limits.compute_units} * tiling.residents)) {
    tiling.split_k = splits;
    ranked.push_back({tiling, packings, estimated_time(gemms, tiling, limits)});
  }
}

std::vector<RankedTiling> ranked_tilings(const Contractions& problem, const Limits& limits) {
  std::vector<RankedTiling> ranked;
  for (const Packings& packings : problem.packings) {
    const std::vector<Contraction> gemms = problem.with(packings);
    if (gemms.front().dtype == DType::f64) break;
    for (WgmmaTiling tiling : tile_shapes(gemms.front())) {
      for (tiling.producers = 1; tiling.producers <= 3; ++tiling.producers) {
        for (tiling.residents = 1; tiling.residents <= 2; ++tiling.residents) {
          for (const bool tma : {true, false}) {
            tiling.tma = tma;
            if (!tma || limits.tma) add_variants(gemms, tiling, packings, limits, ranked);
          }
        }
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, &RankedTiling::time);
  return ranked;
}

Choice choice_of(const WgmmaTiling& tiling, const Packings& packings) {
  Choice choice(wgmma_kernel, {{"group", tiling.group_size()},
                               {"fixed", 0},
                               {"tile_m", tiling.m},
                               {"tile_n", tiling.n},
                               {"tile_k", tiling.k},
                               {"producers", tiling.producers},
                               {"residents", tiling.residents},
                               {"stages", tiling.stages},
                               {"split_k", tiling.split_k},
                               {"tma", tiling.tma ? 1 : 0},
                               {"pack_a", static_cast<int>(packings[0])},
                               {"pack_b", static_cast<int>(packings[1])}});
  choice.any_shape = true;
  return choice;
}

std::vector<Choice> best_choices(const Contractions& problem, const Limits& limits) {
  constexpr std::size_t most_by_rank = 20;
  std::vector<Choice> best;
  std::set<Packings> listed;
  for (const auto& [tiling, packings, time] : ranked_tilings(problem, limits)) {
    if (listed.insert(packings).second || best.size() < most_by_rank)
      best.push_back(choice_of(tiling, packings));
  }
  return best;
}

// Ranking takes milliseconds, and a model asks for each of its layers several times.
std::vector<Choice> remembered_choices(const Contractions& problem, const Limits& limits) {
  constexpr std::size_t most_remembered = 256;
  using Question = std::tuple<int, bool, std::vector<Packings>, std::vector<Contraction>>;
  thread_local std::deque<std::pair<Question, std::vector<Choice>>> answers;
  std::vector<Contraction> gemms;
  for (const Packings& packings : problem.packings)
    std::ranges::move(problem.with(packings), std::back_inserter(gemms));
  const Question question{limits.compute_units, limits.tma, problem.packings, std::move(gemms)};
  for (const auto& [asked, answer] : answers) {
    if (asked == question) return answer;
  }
  if (answers.size() == most_remembered) answers.pop_front();
  return answers.emplace_back(question, best_choices(problem, limits)).second;
}

}  // namespace

std::vector<Choice> with_wgmma_choices(std::vector<Choice> others, const Contractions& problem,
                                       const Limits& limits) {
  if (!limits.wgmma) return others;
  const std::vector<Choice> own = remembered_choices(problem, limits);
  if (own.empty()) return others;
  // A sum of so few terms loses less in plain f32 arithmetic than it does split.
  const Contraction gemm = problem.with(problem.packings.front()).back();
  const bool too_short = gemm.dtype == DType::f32 && gemm.k() < 4;
  others.insert(too_short ? others.end() : others.begin(), own.begin(), own.end());
  return others;
}

}  // namespace tensorop
