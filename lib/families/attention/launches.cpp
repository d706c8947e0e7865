#include "families/attention/launches.hpp"

#include "families/copy/named_inputs.hpp"
#include "families/gemm/split_k.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

HeadsView dense_heads(std::int64_t batch, std::int64_t heads, std::int64_t positions, std::int64_t size,
                      bool heads_last) {
  const std::int64_t sequence = heads * positions * size;
  return {batch * sequence,
          0,
          {sequence, heads_last ? size : positions * size, heads_last ? heads * size : size}};
}

std::int64_t keys_seen(const AttentionProblem& problem) {
  return problem.mask ? problem.mask->shape[3] : problem.keys;
}

std::int64_t all_rows(const AttentionProblem& problem) {
  return problem.batch * problem.kv_heads * problem.sharing * problem.queries;
}

std::int64_t tiles_in_line(const AttentionProblem& problem, AttentionTile tile) {
  return divide_up(problem.queries * problem.sharing, tile.rows) * divide_up(problem.value_size, tile.values);
}

// What attention_rows.inc lists, but for the buffers and arg_first_key.
void describe_rows(const AttentionProblem& problem, AttentionTile tile, const SplitK& split,
                   const Features& features, LaunchBuilder& launch) {
  const DType real = computed_type(problem.dtype);
  const std::int64_t heads = problem.kv_heads * problem.sharing;
  const std::int64_t unbounded = problem.past + problem.keys + problem.queries;
  require_indexable(std::max(2 * unbounded, split.length * split.splits * split.launches));
  launch.require_arithmetic(problem.dtype, features);
  if (problem.has_lengths) launch.follows_indices();
  launch.define("SOFTCAP", problem.softcap != 0 ? 1 : 0);
  if (problem.softcap != 0) launch.define("EXPONENTIALS", 1);
  launch.define("MASK_FIRST", problem.mask_first ? 1 : 0);
  launch.define("TILE_ROWS", tile.rows);
  launch.define("TILE_KEYS", tile.keys);
  launch.define("TILE_VALUES", tile.values);
  launch.argument("batch", problem.batch);
  launch.divisor("kv_heads", problem.kv_heads);
  launch.divisor("sharing", problem.sharing);
  launch.argument("queries", problem.queries);
  launch.argument("keys", keys_seen(problem));
  launch.argument("head_size", problem.head_size);
  launch.argument("value_size", problem.value_size);
  launch.argument("past", problem.past);
  launch.argument("left", std::min(problem.left.value_or(unbounded), unbounded));
  launch.argument("right", std::min(problem.right.value_or(unbounded), unbounded));
  const bool has_starts =
      std::ranges::any_of(problem.views, [](const auto& view) { return view && view->start > 0; });
  launch.define_flag("STARTS", has_starts);
  launch.define("MASKING", static_cast<int>(problem.masking));
  launch.define("GUARD", static_cast<int>(problem.guard));
  const auto describe = [&](const char* name, const HeadsView& view) {
    Shape numbers(view.strides.begin(), view.strides.end());
    if (has_starts) numbers.push_back(view.start);
    launch.arguments(name, numbers);
  };
  describe("q_stride", view_of(problem, 0));
  describe("y_stride",
           dense_heads(problem.batch, heads, problem.queries, problem.value_size, problem.q_heads_last));
  describe("k_stride", view_of(problem, 1));
  describe("v_stride", view_of(problem, 2));
  const auto extents = problem.mask.value_or(AttentionMask{}).shape;
  Shape mask_strides = dense_strides({extents.begin(), extents.end()});
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    mask_strides[axis] *= extents.at(axis) > 1 ? 1 : 0;
  mask_strides.back() = 0;
  launch.arguments("mask_stride", mask_strides);
  launch.element_argument("scale", float_bits(real, problem.scale));
  launch.element_argument("softcap", float_bits(real, problem.softcap));
  launch.divisor("row_tiles", divide_up(problem.queries * problem.sharing, tile.rows));
  launch.divisor("value_tiles", std::max<std::int64_t>(divide_up(problem.value_size, tile.values), 1));
  launch.divisor("splits", split.splits);
  launch.argument("split_keys", split.length);
}

std::vector<NamedInput> attention_inputs(const AttentionProblem& problem, const Destination& to) {
  std::vector<NamedInput> inputs;
  for (const int i : {0, 1, 2})
    inputs.push_back(
        {std::array{"q", "k", "v"}.at(i), to.reads[i], problem.dtype, view_of(problem, i).source_elements});
  if (problem.mask)
    inputs.push_back({"mask", to.reads[3], problem.mask->dtype, product(problem.mask->shape)});
  if (problem.has_lengths) inputs.push_back({"lengths", to.reads.back(), DType::i64, problem.batch});
  return inputs;
}

// For a kernel whose work items each give one of a row's `columns`.
void add_for_each_element(const AttentionProblem& problem, std::int64_t columns, LaunchBuilder launch,
                          Plan& plan) {
  launch.argument("first_key", 0);
  launch.argument("items", all_rows(problem) * columns);
  launch.divisor("rows", problem.queries * problem.sharing);
  launch.divisor("columns", columns);
  plan.launches.push_back(launch.for_items(all_rows(problem) * columns));
}

}  // namespace

HeadsView view_of(const AttentionProblem& problem, int tensor) {
  if (const std::optional<HeadsView>& given = problem.views.at(tensor)) return *given;
  if (tensor == 0)
    return dense_heads(problem.batch, problem.kv_heads * problem.sharing, problem.queries, problem.head_size,
                       problem.q_heads_last);
  return dense_heads(problem.batch, problem.kv_heads, problem.keys,
                     tensor == 1 ? problem.head_size : problem.value_size, problem.kv_heads_last);
}

std::int64_t usual_splits(const AttentionProblem& problem, AttentionTile tile, int residents,
                          const Features& features) {
  constexpr std::int64_t fewest_keys = 256;
  const std::int64_t to_fill =
      residents * units_to_fill(features) / (problem.batch * problem.kv_heads * tiles_in_line(problem, tile));
  return std::clamp<std::int64_t>(std::min(to_fill, keys_seen(problem) / fewest_keys), 1, 128);
}

AttentionGrid group_for_each_tile(std::int64_t local_bytes) {
  return [=](const LaunchBuilder& launch, std::int64_t lines, std::int64_t line_tiles) {
    return launch.for_groups(lines * line_tiles, local_bytes / 4);
  };
}

bool suits_tensor_cores(const AttentionProblem& problem) {
  const auto fits = [](std::int64_t size) { return size > 0 && size % 8 == 0; };
  return fits(problem.head_size) && fits(problem.value_size) && problem.head_size <= 256 &&
         keys_seen(problem) > 0;
}

bool is_short(const AttentionProblem& problem, const Features& features) {
  const std::int64_t rows = problem.queries * problem.sharing;
  // With few rows, a step is nearly all waiting.
  return problem.keys * std::max(problem.head_size, problem.value_size) <=
             (rows >= 32 ? 512 * 64 : 640 * 128) &&
         problem.batch * problem.kv_heads * divide_up(rows, 64) <= features.compute_units;
}

std::int64_t splits_for_one_wave(const AttentionProblem& problem, const Features& features) {
  if (is_short(problem, features)) return 1;
  const std::int64_t splits =
      std::min(features.compute_units / (problem.batch * problem.kv_heads), problem.keys / 64);
  if (splits < 2 || problem.queries * problem.sharing > 16) return 0;
  AttentionProblem part = problem;
  part.keys = divide_up(problem.keys, splits);
  return is_short(part, features) ? splits : 0;
}

bool has_plain_scores(const AttentionProblem& problem) {
  return !problem.mask && problem.softcap == 0 && problem.scale > 0x1p-30 && problem.scale <= 1;
}

int fetched_mask_rows(const AttentionProblem& problem) {
  if (!problem.mask || problem.softcap != 0) return 0;
  const auto& [dtype, shape] = *problem.mask;
  if (shape[3] % 2 != 0 || size_of(dtype) > size_of(problem.dtype)) return 0;
  return shape[2] == 1 && (shape[1] == 1 || problem.sharing == 1) ? 1 : 2;
}

// Tensor cores truncate as they add, which must stay well below the result's last place.
std::int64_t tensor_core_most_keys(const AttentionProblem& problem) {
  return problem.dtype == DType::f32 ? 4096 : 16'384;
}

LaunchBuilder start_tensor_core_attention(const AttentionProblem& problem, const Choice& choice,
                                          FastPath path) {
  LaunchBuilder launch(choice.kernel, choice.launch());
  launch.relies_on(path);
  launch.define("BFLOAT", problem.dtype == DType::f16 ? 0 : 1);
  launch.define("HEAD", round_up(problem.head_size, 16));
  launch.define("PLAIN", has_plain_scores(problem) ? 1 : 0);
  launch.define("MASK_ROWS", fetched_mask_rows(problem));
  return launch;
}

void add_attention_launches(const AttentionProblem& problem, LaunchBuilder launch, AttentionTile tile,
                            std::int64_t splits, std::int64_t most_keys, const AttentionGrid& grid,
                            Destination& to) {
  const SplitK split(keys_seen(problem), splits, tile.keys, most_keys);
  const bool merges = split.splits * split.launches > 1 || problem.has_sinks;
  const std::int64_t state_reals = split.splits * all_rows(problem) *
                                   (problem.value_size + 2 * divide_up(problem.value_size, tile.values));
  require_indexable(2 * state_reals);
  const ValueId target =
      merges ? to.plan.add_temporary({state_reals * size_of(computed_type(problem.dtype))}) : to.writes[0];
  describe_rows(problem, tile, split, to.features, launch);
  launch.define("SPLIT", merges ? 1 : 0);
  launch.define_type("y", problem.dtype);
  launch.writes("y", target);
  read_inputs(launch, attention_inputs(problem, to), to);
  for (std::int64_t done = 0; done < split.launches; ++done) {
    LaunchBuilder next = launch;
    next.argument("first_key", done * split.splits * split.length);
    to.plan.launches.push_back(
        grid(next, problem.batch * problem.kv_heads * split.splits, tiles_in_line(problem, tile)));
  }
  if (!merges) return;

  AttentionProblem plain = problem;
  plain.softcap = 0;
  plain.mask_first = false;
  LaunchBuilder merge("attention_merge", groups_of(128, to.features));
  describe_rows(plain, {1, 1, tile.values}, split, to.features, merge);
  merge.define("SPLIT", 0);
  merge.define_type("y", problem.dtype);
  merge.writes("y", to.writes[0]);
  merge.reads("state", target);
  if (problem.has_sinks) {
    merge.define("SINKS", 1);
    merge.reads("sinks", to.reads[problem.mask ? 4 : 3]);
  }
  add_for_each_element(problem, problem.value_size, merge, to.plan);
}

std::vector<Choice> choices(const AttentionScoresProblem& /*problem*/, const Features& features) {
  return {Choice("attention_scores", groups_of(128, features))};
}

void emit(const AttentionScoresProblem& problem, const Choice& choice, Destination& to) {
  LaunchBuilder launch(choice.kernel, choice.launch());
  describe_rows(problem.attention, {}, {1, 1, 1, 1}, to.features, launch);
  launch.define("STAGE", problem.stage);
  launch.define_type("y", problem.result);
  launch.writes("y", to.writes[0]);
  std::vector<NamedInput> inputs = attention_inputs(problem.attention, to);
  inputs.erase(inputs.begin() + 2);
  read_inputs(launch, inputs, to);
  add_for_each_element(problem.attention, problem.attention.keys, launch, to.plan);
}

}  // namespace tensorop
