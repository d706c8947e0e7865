#include "families/generate/problem.hpp"
#include "families/scatter/problem.hpp"
#include "families/select/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/sharder.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

using ScatterReduction = ScatterProblem::Reduction;

struct ScatterLines : LaunchSettings {
  int batch = 1;
  KERNEL_SETTINGS("scatter_lines", batch)
};

struct ScatterFold : LaunchSettings {
  int batch = 1;
  KERNEL_SETTINGS("scatter_fold", batch)
};

// The least that any device gives a group.
constexpr std::int64_t least_line_words = 4096;

std::int64_t line_words(const ScatterProblem& problem) {
  return std::max<std::int64_t>(least_line_words, std::bit_ceil(static_cast<std::uint64_t>(problem.extent)));
}

bool suits_lines(const ScatterProblem& problem, const Features& features) {
  const bool any_order = problem.reduction == ScatterReduction::add
                             ? !is_float(problem.dtype)
                             : problem.reduction != ScatterReduction::multiply;
  return any_order && problem.width == 1 && size_of(problem.dtype) <= 4 &&
         4 * line_words(problem) <= std::min(features.local_memory_bytes, 32768) &&
         problem.updates <= 256 * max_item_loads;
}

bool is_arithmetic(const ScatterProblem& problem) {
  return problem.reduction == ScatterReduction::add || problem.reduction == ScatterReduction::multiply;
}

template <KernelSettings Kernel>
LaunchBuilder start_scatter(const ScatterProblem& problem, const Kernel& kernel, int lanes,
                            const Destination& to) {
  LaunchBuilder launch(kernel);
  launch.follows_indices();
  if (is_arithmetic(problem) && problem.dtype == DType::f64)
    launch.require_arithmetic(DType::f64, to.features);
  launch.writes("result", to.writes[0]);
  launch.reads("data", to.reads[0]);
  launch.reads("updates", to.reads[2]);
  launch.define_type("data", problem.dtype);
  launch.define("REDUCTION", static_cast<int>(problem.reduction));
  launch.define("LANES", lanes);
  launch.define("BATCH", kernel.batch);
  return launch;
}

void emit_scatter(const ScatterProblem& problem, const ScatterLines& kernel, Destination& to) {
  const std::int64_t each =
      std::max<std::int64_t>(least_line_words / std::max(problem.extent, problem.updates), 1);
  LaunchBuilder launch =
      start_scatter(problem, kernel, widest_lanes(size_of(problem.dtype), problem.extent), to);
  launch.reads("indices", to.reads[1]);
  launch.define_type("indices", problem.index_type);
  launch.argument("lines", problem.lines);
  launch.argument("each", each);
  launch.argument("extent", problem.extent);
  launch.divisor("updates", problem.updates);
  to.plan.launches.push_back(launch.for_groups(divide_up(problem.lines, each), line_words(problem)));
}

// Sorts each line's indices, and returns what scatter_lists makes of them, with spare words after it.
ValueId list_updates(const ScatterProblem& problem, std::int64_t spare_words, Destination& to) {
  const TensorInfo words{DType::i32, {problem.lines * problem.updates}};
  const ValueId places = to.plan.add_temporary({words.bytes()});
  emit_generated({.kernel = "tuple_places",
                  .output = words,
                  .inputs = {{"indices", {problem.index_type, words.shape}}},
                  .constants = {{"RANK", 1}},
                  .number_lists = {{"extent", {problem.extent}}}},
                 {to.reads[1]}, places, to);

  const SortProblem sort{DType::i32, problem.lines, problem.updates, 1, problem.updates};
  Destination sorted{to.features,
                     to.plan,
                     {places},
                     {to.plan.add_temporary({words.bytes()}), to.plan.add_temporary({words.bytes()})}};
  emit(sort, choices(sort, to.features).front(), sorted);

  const std::int64_t blocks = problem.lines * problem.extent;
  const TensorInfo lists{DType::i32, {blocks + 1 + words.elements()}};
  require_indexable(lists.elements() + spare_words);
  const ValueId listed = to.plan.add_temporary({lists.bytes() + 4 * spare_words});
  emit_generated({.kernel = "scatter_lists",
                  .output = lists,
                  .inputs = {{"places", words}, {"order", words}},
                  .extents = {{"extent", problem.extent}, {"updates", problem.updates}},
                  .numbers = {{"blocks", blocks}}},
                 sorted.writes, listed, to);
  return listed;
}

void emit_scatter(const ScatterProblem& problem, const ScatterFold& kernel, Destination& to) {
  const int lanes = widest_lanes(size_of(problem.dtype), problem.width);
  const std::int64_t chunks = problem.width / lanes;
  const std::int64_t total = problem.lines * problem.updates;
  const std::int64_t applied = problem.reduction == ScatterReduction::replace ? 1 : problem.most_repeats;
  // Where a work item's loops are limited, those over lanes may count too.
  const std::int64_t span = to.features.shader_compiler ? 16384 / std::max(lanes, 2) : applied;
  const bool carries =
      applied > span && is_float(problem.dtype) && size_of(problem.dtype) == 2 && is_arithmetic(problem);
  const ValueId lists = list_updates(problem, carries ? divide_up(total, span) * problem.width : 0, to);
  for (std::int64_t done = 0; done < applied; done += span) {
    const std::int64_t tasks = chunks * (done == 0 ? problem.lines * problem.extent : divide_up(total, span));
    LaunchBuilder launch = start_scatter(problem, kernel, lanes, to);
    carries ? launch.writes("lists", lists) : launch.reads("lists", lists);
    launch.define("CARRY", carries ? 1 : 0);
    launch.argument("tasks", tasks);
    launch.divisor("chunks", chunks);
    launch.argument("blocks", problem.lines * problem.extent);
    launch.argument("total", total);
    launch.argument("span", span);
    launch.argument("done", done);
    to.plan.launches.push_back(launch.for_items(tasks));
  }
}

// Some lines, and some of each block's width.
Shard scattered_shard(ScatterProblem part, const Operands& operands, const Tile& tile) {
  const auto blocks = [&, whole = part](ValueId store, std::int64_t count) {
    const Tile own{{tile.first[0], 0, tile.first[1]}, {tile.extents[0], count, tile.extents[1]}};
    return tile_of(store, {whole.lines, count, whole.width}, size_of(whole.dtype), own);
  };
  const Region indices = tile_of(operands.reads[1], {part.lines, part.updates}, size_of(part.index_type),
                                 {{tile.first[0], 0}, {tile.extents[0], part.updates}});
  part.lines = tile.extents[0];
  part.width = tile.extents[1];
  return shard_of(part,
                  {blocks(operands.reads[0], part.extent), indices, blocks(operands.reads[2], part.updates)},
                  {blocks(operands.writes[0], part.extent)});
}

}  // namespace

std::vector<Choice> choices(const ScatterProblem& problem, const Features& features) {
  const int batch = features.gpu ? 4 : 1;
  const ScatterFold fold{groups_of(256, features),
                         problem.reduction == ScatterReduction::replace ? 1 : batch};
  if (!suits_lines(problem, features)) return choices_around(fold, &ScatterFold::batch, {1, 2, 8}, features);
  std::vector<Choice> result =
      choices_around(ScatterLines{groups_of(256, features), batch}, &ScatterLines::batch, {2, 8}, features);
  result.emplace_back(fold);
  return result;
}

void emit(const ScatterProblem& problem, const Choice& choice, Destination& to) {
  const std::int64_t words = std::max(problem.width * divide_up(size_of(problem.dtype), 4), std::int64_t{1});
  require_indexable(problem.lines *
                    std::max(problem.extent * words, problem.updates * std::max<std::int64_t>(words, 2)));
  KernelTable<ScatterLines, ScatterFold>::visit(
      choice, [&](const auto& kernel) { emit_scatter(problem, kernel, to); });
}

void add_stages(const ScatterProblem& problem, const Operands& operands, Sharder& sharder) {
  sharder.add({.space = {problem.lines, problem.width},
               .shard = std::bind_front(scattered_shard, problem, operands)});
}

}  // namespace tensorop
