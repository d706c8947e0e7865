// Lists gemm_wgmma's tilings for a problem, and ranks them by the cost model.

#include <algorithm>
#include <deque>
#include <set>

#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

struct RankedTiling {
  GemmWgmma tiling;
  double time;
};

std::vector<GemmWgmma> tile_shapes(const Contraction& gemm) {
  const bool f32 = gemm.dtype() == DType::f32;
  const bool is_plain = !gemm.factors[1].format.blocks && !gemm.factors[1].format.pairs_of;
  std::vector<GemmWgmma> shapes;
  for (const int m : {64, 128, 192, 256}) {
    for (const int n : {16, 32, 48, 64, 96, 112, 128, 160, 192, 208, 224, 256}) {
      const bool too_large = f32 ? n > 128 || m * n > 128 * 128 : m * n > 192 * 192;
      if (too_large || m >= gemm.m() + 64 || (n > 16 && n >= 2 * gemm.n())) continue;
      // The cost model is fitted to plain floats without this width.
      if (n == 224 && is_plain) continue;
      for (const int k : {32, 64}) {
        if (is_plain ? k == 32 || gemm.k() > 32 : k == 64) shapes.push_back({{}, m, n, k});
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

void add_variants(std::span<const Contraction> gemms, GemmWgmma tiling, const Features& features,
                  std::vector<RankedTiling>& ranked) {
  const WgmmaShape shape(gemms.front(), tiling);
  const auto& [a, b] = shape.loaders;
  const bool held = a.by_registers() || b.by_registers();
  const bool uses_tma = a.kind == Loader::Kind::tma || b.kind == Loader::Kind::tma || shape.tma_stores;
  // Loads to registers are under way in the cache, which has what local memory leaves.
  const bool decodes = b.kind == Loader::Kind::decode;
  tiling.stages = std::min(shape.most_stages, held ? tiling.producers + (decodes ? 4 : 2) : 8);
  const bool fits = !shape.spills &&
                    tiling.stages >= std::max(gemms.front().dtype() == DType::f32 ? 2 : 3, tiling.producers);
  const bool idle_groups =
      shape.tiles * shape.k_tiles <= std::int64_t{features.compute_units} * (tiling.residents - 1);
  const bool idle_producers = tiling.producers > (held ? 3 : a.loads + b.loads > 16 ? 2 : 1);
  const bool short_for_nothing =
      tiling.tile_k == 32 && !held && gemms.front().dtype() != DType::f32 && gemms.front().k() > 160;
  // Alone, a producer has no loads under way while it stores.
  const bool stalls = held && !decodes && tiling.producers * tiling.residents == 1 &&
                      shape.tiles * shape.k_tiles > features.compute_units;
  if (!fits || stalls || idle_groups || idle_producers || short_for_nothing || uses_tma != (tiling.tma != 0))
    return;
  for (const int splits :
       splits_worth_trying(shape, std::int64_t{features.compute_units} * tiling.residents)) {
    if (splits > 1 && multiplies_integers(gemms.front())) break;
    tiling.split_k = splits;
    ranked.push_back({tiling, estimated_time(gemms, tiling, features)});
  }
}

std::vector<RankedTiling> ranked_tilings(const Contraction& gemm, const Features& features) {
  std::vector<RankedTiling> ranked;
  for (const Packings& packings : packings_for(gemm)) {
    const std::vector<Contraction> gemms = strided_views(gemm, packings);
    for (GemmWgmma tiling : tile_shapes(gemms.front())) {
      tiling.pack_a = static_cast<int>(packings[0]);
      tiling.pack_b = static_cast<int>(packings[1]);
      for (tiling.producers = 1; tiling.producers <= 3; ++tiling.producers) {
        tiling.group = 128 * (tiling.consumers() + tiling.producers);
        for (tiling.residents = 1; tiling.residents <= 2; ++tiling.residents) {
          for (const bool tma : {true, false}) {
            tiling.tma = tma ? 1 : 0;
            if (!tma || features.tma) add_variants(gemms, tiling, features, ranked);
          }
        }
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, &RankedTiling::time);
  return ranked;
}

std::vector<Choice> best_choices(const Contraction& gemm, const Features& features) {
  constexpr std::size_t most_by_rank = 20;
  std::vector<Choice> best;
  std::set<std::pair<int, int>> packings_listed;
  for (const auto& [tiling, time] : ranked_tilings(gemm, features)) {
    if (packings_listed.emplace(tiling.pack_a, tiling.pack_b).second || best.size() < most_by_rank)
      best.push_back(for_any_shape(tiling));
  }
  return best;
}

}  // namespace

// Ranking takes milliseconds, and a model asks for each of its layers several times.
std::vector<Choice> GemmWgmma::choices(const Contraction& gemm, const Features& features) {
  constexpr std::size_t most_remembered = 256;
  using Question = std::tuple<int, bool, Contraction>;
  thread_local std::deque<std::pair<Question, std::vector<Choice>>> answers;
  const Question question{features.compute_units, features.tma, gemm};
  for (const auto& [asked, answer] : answers) {
    if (asked == question) return answer;
  }
  if (answers.size() == most_remembered) answers.pop_front();
  return answers.emplace_back(question, best_choices(gemm, features)).second;
}

Fit GemmWgmma::fit(const Contraction& gemm, const Features& features) {
  if (!features.wgmma || gemm.dtype() == DType::f64) return Fit::none;
  const std::vector<Packings> packings = packings_for(gemm);
  if (packings.empty()) return Fit::none;
  // A sum of so few terms loses less in plain f32 arithmetic than it does split.
  const bool too_short = gemm.dtype() == DType::f32 && strided_views(gemm, packings.front()).back().k() < 4;
  return too_short ? Fit::fallback : Fit::good;
}

}  // namespace tensorop
