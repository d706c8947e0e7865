#include <cmath>

#include "families/attention/launches.hpp"
#include "families/copy/strided_view.hpp"
#include "families/gemm/wgmma_instruction.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// What attention_wgmma holds, for one choice.
struct WgmmaAttention {
  static constexpr std::int64_t local_limit = 227 << 10;
  // For aligning the tiles, and for the mbarriers and the tasks.
  static constexpr std::int64_t spare_bytes = 1024 + 256 + 16;

  int planes;
  int consumers;
  AttentionTile tile;
  std::int64_t query_bytes;
  std::int64_t stage_bytes;

  WgmmaAttention(const AttentionProblem& problem, const AttentionWgmma& kernel)
      : planes(problem.dtype == DType::f32 ? 3 : 1),
        consumers(kernel.group / 128 - 1),
        tile{64 * consumers, kernel.tile_keys,
             static_cast<int>(round_up(even_piece(problem.value_size, planes == 1 ? 256 : 128), 16))},
        query_bytes(2 * planes * tile.rows * round_up(problem.head_size, 64)),
        stage_bytes(2 * planes * tile.keys * (round_up(problem.head_size, 64) + round_up(tile.values, 64))) {}

  [[nodiscard]] int query_stages() const { return local_bytes(2, 2) <= local_limit ? 2 : 1; }
  [[nodiscard]] std::int64_t stages() const {
    return std::min<std::int64_t>((local_limit - local_bytes(query_stages(), 0)) / stage_bytes, 4);
  }
  [[nodiscard]] std::int64_t local_bytes(std::int64_t of_queries, std::int64_t of_keys) const {
    return spare_bytes + of_queries * query_bytes + of_keys * stage_bytes;
  }
  // A multiprocessor's 65,536, less the producer's.
  [[nodiscard]] int consumer_registers() const { return std::array{248, 232, 160, 112}.at(consumers - 1); }
  [[nodiscard]] int producer_registers() const { return consumers == 2 ? 40 : 32; }
  // Scores, weights and sums.
  [[nodiscard]] int fragment_registers() const {
    return tile.keys / 2 + planes * tile.keys / 4 + (planes == 1 ? 1 : 2) * tile.values / 2;
  }
};

std::array<ValueId, 3> emit_split_operands(const AttentionProblem& problem, Destination& to) {
  const std::int64_t pairs = problem.batch * problem.kv_heads;
  const Shape chunks{pairs * problem.sharing * problem.queries * problem.head_size / 4,
                     pairs * problem.keys * problem.head_size / 4,
                     pairs * problem.keys * problem.value_size / 4};
  require_indexable(12 * std::ranges::max(chunks));
  std::array<ValueId, 3> parts;
  for (std::size_t i = 0; i < parts.size(); ++i) parts.at(i) = to.plan.add_temporary({24 * chunks[i]});
  LaunchBuilder launch("attention_split", groups_of(256, to.features));
  launch.arguments("chunks", chunks);
  for (std::size_t i = 0; i < parts.size(); ++i) launch.writes(fmt::format("parts{}", i), parts.at(i));
  for (std::size_t i = 0; i < parts.size(); ++i) launch.reads(fmt::format("whole{}", i), to.reads[i]);
  to.plan.launches.push_back(launch.for_items(std::ranges::max(chunks)));
  return parts;
}

// Splitting f32 takes dense tensors, and TMA takes sequences and heads as one axis.
bool must_be_copied(const AttentionProblem& problem, int tensor) {
  const std::optional<HeadsView>& view = problem.views.at(tensor);
  if (!view || problem.dtype == DType::f32) return view.has_value();
  return tensor > 0 &&
         (view->strides[1] == 0 || view->strides[2] == 0 || view->strides[0] % view->strides[1] != 0);
}

ValueId dense_copy(const AttentionProblem& problem, int tensor, Destination& to) {
  const HeadsView view = view_of(problem, tensor);
  Shape shape{problem.batch, problem.kv_heads * (tensor == 0 ? problem.sharing : 1),
              tensor == 0 ? problem.queries : problem.keys,
              tensor == 2 ? problem.value_size : problem.head_size};
  Shape strides{view.strides[0], view.strides[1], view.strides[2], 1};
  if (tensor == 0 ? problem.q_heads_last : problem.kv_heads_last) {
    std::swap(shape[1], shape[2]);
    std::swap(strides[1], strides[2]);
  }
  const ValueId copy = to.plan.add_temporary({product(shape) * size_of(problem.dtype)});
  emit_part(
      StridedView::of(shape, strides, view.start).copy_from(size_of(problem.dtype), view.source_elements),
      to.reads[tensor], copy, to);
  return copy;
}

// Under a causal mask a line's tasks differ in length. Several lines are then worked through together: as
// many as leave their keys and values in the second-level cache.
std::int64_t section_lines(const AttentionProblem& problem, const WgmmaAttention& shape, std::int64_t lines) {
  constexpr std::int64_t cached_bytes = 16 << 20;
  const std::int64_t line_bytes = divide_up(problem.keys, shape.tile.keys) * shape.stage_bytes;
  return problem.right ? even_piece(lines, std::max<std::int64_t>(cached_bytes / line_bytes, 1)) : 1;
}

// One group fills a multiprocessor, and gets through fewer keys than these sooner than a merge would.
std::int64_t wgmma_splits(const AttentionProblem& problem, AttentionTile tile, const Features& features) {
  constexpr std::int64_t fewest_keys = 512;
  return std::clamp<std::int64_t>(problem.keys / fewest_keys, 1, usual_splits(problem, tile, 1, features));
}

double scores_on_busiest_unit(const AttentionProblem& problem, AttentionTile tile, std::int64_t splits,
                              const Features& features) {
  const std::int64_t tasks =
      problem.batch * problem.kv_heads * splits * divide_up(problem.queries * problem.sharing, tile.rows);
  const double share = static_cast<double>(tasks) / features.compute_units;
  // Under a causal mask, short tasks even the shares out.
  const double rounds = problem.right ? std::max(share, 1.0) : std::ceil(share);
  return rounds * static_cast<double>(tile.rows * round_up(divide_up(problem.keys, splits), tile.keys));
}

}  // namespace

std::vector<Choice> AttentionWgmma::choices(const AttentionProblem& problem, const Features& features) {
  const std::int64_t rows = problem.queries * problem.sharing;
  const bool splits_f32 = problem.dtype == DType::f32;
  // Splitting f32 is a pass over the keys, which a few queries do not repay.
  if (!features.wgmma || size_of(problem.dtype) > 4 || !suits_tensor_cores(problem) ||
      (splits_f32 && rows < 32))
    return {};
  struct Settings {
    int consumers;
    int tile_keys;
    double speed;  // Measured on an H200, with whole tiles.
  };
  std::vector<std::pair<double, Choice>> ranked;
  for (const Settings settings : {Settings{3, 128, 1.06},
                                  {4, 64, 1},
                                  {2, 128, 0.95},
                                  {3, 64, 0.93},
                                  {2, 64, 0.83},
                                  {2, 32, 0.72},
                                  {1, 128, 0.6},
                                  {1, 64, 0.55},
                                  {1, 32, 0.45}}) {
    AttentionWgmma kernel{{128 * (settings.consumers + 1)}, settings.tile_keys};
    if (kernel.group > features.max_group_size) continue;
    const WgmmaAttention shape(problem, kernel);
    const int mask_registers = fetched_mask_rows(problem) * settings.tile_keys / (splits_f32 ? 4 : 8);
    const int other_registers = has_plain_scores(problem) ? 32
                                : mask_registers > 0      ? 32 + mask_registers
                                                          : 56;
    if (shape.stages() < 2 || shape.fragment_registers() + other_registers > shape.consumer_registers())
      continue;
    kernel.splits = static_cast<int>(wgmma_splits(problem, shape.tile, features));
    // A mask lengthens the softmax, which more warps hide better.
    const double speed = settings.speed * (mask_registers > 0 ? 1 + 0.1 * settings.consumers : 1);
    ranked.emplace_back(scores_on_busiest_unit(problem, shape.tile, kernel.splits, features) / speed,
                        for_any_shape(kernel));
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Choice>::first);
  std::vector<Choice> result;
  for (const auto& [cost, choice] : ranked) result.push_back(choice);
  return result;
}

void AttentionWgmma::emit(const AttentionProblem& problem, Destination& to) const {
  for (const int tensor : {0, 1, 2}) {
    if (!must_be_copied(problem, tensor)) continue;
    AttentionProblem rest = problem;
    Destination copied = to;
    rest.views.at(tensor).reset();
    copied.reads[tensor] = dense_copy(problem, tensor, to);
    return emit(rest, copied);
  }
  const WgmmaAttention shape(problem, *this);
  const bool bfloat = problem.dtype != DType::f16;
  LaunchBuilder launch = start_tensor_core_attention(problem, *this, FastPath::attention_wgmma);
  define_wgmma("WGMMA_QK", {.n = shape.tile.keys, .bfloat = bfloat}, launch);
  define_wgmma("WGMMA_PV",
               {.n = shape.tile.values, .bfloat = bfloat, .a_in_registers = true, .b_k_major = false},
               launch);
  launch.define("STAGES", shape.stages());
  launch.define("QUERY_STAGES", shape.query_stages());
  if (shape.consumers > 1) {
    launch.define("PRODUCER_REGISTERS", shape.producer_registers());
    launch.define("CONSUMER_REGISTERS", shape.consumer_registers());
  }
  const auto heads_a_sequence = [&](int tensor) {
    return view_of(problem, tensor).strides[0] / view_of(problem, tensor).strides[1];
  };
  launch.arguments("sequence_matrices", Shape{heads_a_sequence(1), heads_a_sequence(2)});

  const std::array parts = shape.planes > 1 ? emit_split_operands(problem, to) : std::array<ValueId, 3>{};
  const ValueId maps = to.plan.add_temporary({to.features.compute_units * 2 * tensor_map_bytes});
  const ValueId tickets = to.plan.add_temporary({4, std::vector<std::byte>(4), true});
  const auto finish = [&](LaunchBuilder next, std::int64_t lines, std::int64_t line_tasks) {
    const std::int64_t together = section_lines(problem, shape, lines);
    const std::int64_t tasks = round_up(lines, together) * line_tasks;
    const std::int64_t groups = std::min<std::int64_t>(tasks, to.features.compute_units);
    require_indexable(tasks + groups);
    next.argument("groups", groups);
    next.argument("tasks", tasks);
    next.argument("line_tasks", line_tasks);
    next.divisor("section_lines", together);
    next.divisor("section_tasks", together * line_tasks);
    next.writes("maps", maps);
    next.writes("tickets", tickets);
    for (int i = 0; i < 3 && shape.planes > 1; ++i)
      next.reads(std::array{"q_parts", "k_parts", "v_parts"}.at(i), parts.at(i));
    return next.for_groups(groups, shape.local_bytes(shape.query_stages(), shape.stages()) / 4);
  };
  add_attention_launches(problem, launch, shape.tile, splits, tensor_core_most_keys(problem), finish, to);
}

}  // namespace tensorop
