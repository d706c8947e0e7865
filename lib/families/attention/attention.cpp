// Chooses attention's kernel, and plans the portable one and its form on cooperative matrices.

#include "families/attention/launches.hpp"
#include "families/gemm/tiles.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

AttentionTile portable_tile(const AttentionProblem& problem, const AttentionTiled& kernel) {
  return {kernel.group / 16 * kernel.thread_rows, 64, problem.value_size > 64 ? 128 : 64};
}

// In fours of Reals.
std::int64_t portable_local_size(const AttentionProblem& problem, const AttentionTiled& kernel) {
  const AttentionTile tile = portable_tile(problem, kernel);
  const int step = kernel.step;
  const int stage =
      std::max({(tile.rows + tile.keys) * (step / 4 + 1), step * tile.values / 4, 4 * tile.rows});
  return 17 * tile.rows + stage;
}

// Short sums stay accurate; and llvmpipe ends a shader's loops after 65,535 rounds in all, in which a
// group may have to take its keys twice.
std::int64_t portable_most_keys(const AttentionProblem& problem, const Features& features) {
  if (features.gpu || features.serial_items) return 4096;
  const std::int64_t steps = 60'000 / 2 / (6 * problem.head_size + 1500);
  if (steps == 0) throw unsupported("heads of {} elements are too long for its loops", problem.head_size);
  return 64 * steps;
}

void add_tiled_attention(const AttentionProblem& problem, const AttentionTiled& kernel, LaunchBuilder launch,
                         Destination& to) {
  const bool aligned =
      size_of(problem.dtype) < 8 && problem.head_size % 4 == 0 && problem.value_size % 4 == 0;
  launch.define("THREAD_ROWS", kernel.thread_rows);
  launch.define("STEP", kernel.step);
  launch.define("LANES", aligned ? 4 : 1);
  launch.local_array("fours", launch.defines("ON_MATRICES") ? "uint4" : "Real4",
                     portable_local_size(problem, kernel));
  launch.local_array("flags", "uint", 2);
  add_attention_launches(problem, launch, portable_tile(problem, kernel), kernel.splits,
                         portable_most_keys(problem, to.features), group_for_each_tile(0), to);
}

AttentionTiled with_64_rows(const AttentionMatrices& kernel) {
  return {{kernel.group, kernel.fixed}, 64 * 16 / kernel.group, 16, kernel.splits};
}

}  // namespace

std::vector<Choice> AttentionTiled::choices(const AttentionProblem& problem, const Features& features) {
  // A software device takes far longer to compile a tile than to fill one, so all prompts share theirs.
  const bool is_prompt = !features.gpu && problem.has_lengths && problem.queries > 1;
  const std::int64_t rows = std::max<std::int64_t>(problem.queries * problem.sharing, is_prompt ? 64 : 0);
  std::vector<AttentionTiled> result;
  for (const AttentionTiled& kernel : {AttentionTiled{{128}, 8, 32},
                                       {{128}, 4, 32},
                                       {{256}, 4, 32},
                                       {{128}, 4, 16},
                                       {{64}, 4, 32},
                                       {{64}, 4, 16}}) {
    if (kernel.group <= features.max_group_size &&
        portable_local_size(problem, kernel) * 4 * size_of(computed_type(problem.dtype)) <
            features.local_memory_bytes)
      result.push_back(with(kernel, &AttentionTiled::splits,
                            usual_splits(problem, portable_tile(problem, kernel), 4, features)));
  }
  if (result.empty()) throw unsupported("its groups and its local memory are too small for any tile");
  // A tile that is more than half empty is wasted. A large thread tile takes a software device long to
  // compile, and spills a small GPU's registers. In a shader it pays only for long values.
  const bool roomy =
      features.gpu && !features.few_registers && (!features.shader_compiler || problem.value_size > 64);
  std::ranges::stable_sort(result, {}, [&](const AttentionTiled& kernel) {
    const int tile_rows = portable_tile(problem, kernel).rows;
    return (tile_rows >= 2 * rows ? tile_rows : 0) + (roomy ? 0 : kernel.thread_rows);
  });
  std::vector<Choice> all;
  std::ranges::transform(result, std::back_inserter(all), for_any_shape);
  return all;
}

void AttentionTiled::emit(const AttentionProblem& problem, Destination& to) const {
  add_tiled_attention(problem, *this, LaunchBuilder(*this), to);
}

std::vector<Choice> AttentionMatrices::choices(const AttentionProblem& problem, const Features& features) {
  const auto in_chunks = [](const std::optional<HeadsView>& view) {
    return !view ||
           std::gcd(std::gcd(view->start, view->strides[0]), std::gcd(view->strides[1], view->strides[2])) %
                   8 ==
               0;
  };
  std::vector<Choice> result;
  if (features.matrices.m == 0 || problem.dtype != DType::f16 || !suits_tensor_cores(problem) ||
      !std::ranges::all_of(problem.views, in_chunks))
    return result;
  for (const int group : {256, 128}) {
    const AttentionTiled tiled = with_64_rows({{group}});
    if (group <= features.max_group_size &&
        portable_local_size(problem, tiled) * 16 < features.local_memory_bytes)
      result.emplace_back(AttentionMatrices{
          {group}, static_cast<int>(usual_splits(problem, portable_tile(problem, tiled), 4, features))});
  }
  return result;
}

void AttentionMatrices::emit(const AttentionProblem& problem, Destination& to) const {
  LaunchBuilder launch(*this);
  launch.relies_on(FastPath::attention_matrices);
  define_matrices(launch, to.features.matrices);
  launch.define_file("ON_MATRICES", "matrix_products");
  launch.define("SUBGROUPS", group / to.features.subgroup_size);
  add_tiled_attention(problem, with_64_rows(*this), launch, to);
}

std::vector<Choice> choices(const AttentionProblem& problem, const Features& features) {
  std::vector<Choice> result = AttentionWgmma::choices(problem, features);
  const std::vector<Choice> by_warps = AttentionMma::choices(problem, features);
  result.insert(splits_for_one_wave(problem, features) > 0 ? result.begin() : result.end(), by_warps.begin(),
                by_warps.end());
  std::ranges::move(AttentionCpu::choices(problem, features), std::back_inserter(result));
  std::ranges::move(AttentionTiled::choices(problem, features), std::back_inserter(result));
  // A software device only emulates them, and a few rows would leave their tile empty.
  const std::vector<Choice> on_matrices = AttentionMatrices::choices(problem, features);
  result.insert(features.gpu && problem.queries * problem.sharing > 8 ? result.begin() : result.end(),
                on_matrices.begin(), on_matrices.end());
  AttentionKernels::visit(Choice(result.front()), [&](auto first) {
    for (const int splits : {1, first.splits / 2, 2 * first.splits}) {
      first.splits = splits;
      if (splits > 0 && 64 * splits < problem.keys + 64)
        result.emplace_back(first).any_shape = result.front().any_shape;
    }
  });
  return result;
}

void emit(const AttentionProblem& problem, const Choice& choice, Destination& to) {
  AttentionKernels::visit(choice, [&](const auto& kernel) { kernel.emit(problem, to); });
}

}  // namespace tensorop
