#include <algorithm>

#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Enough work items to hide the memory's latency.
std::int64_t reduction_items(const Limits& limits) {
  return (limits.gpu ? 4096 : 2048) * units_to_fill(limits);
}

// Only some of reduce_columns' candidates have these settings.
struct ColumnSettings {
  int batch = 4;        // Loads that a work item has in flight.
  int neighbours = 32;  // Work items that read side by side, at least.
  int fill = 768;       // Work items a compute unit, from which a split is not worth its second launch.

  explicit ColumnSettings(const Choice& choice) {
    for (const auto& [name, value] : choice.settings) {
      if (name == "batch") batch = value;
      if (name == "neighbours") neighbours = value;
      if (name == "fill") fill = value;
    }
  }
};

// One launch on [outer, length, inner]: it reduces `length` to `parts`, which the next launch merges.
struct Pass {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  bool merges = false;
  bool rows = false;
  int lanes = 1;            // Results in a task.
  int row_threads = 1;      // Work items on one task.
  int row_lane_stride = 1;  // How far apart they are.
  int group_tasks = 1;
  std::int64_t part_length = 0;
  std::int64_t parts = 1;
};

class Reduction {
 public:
  Reduction(const ReduceProblem& problem, const Choice& choice, const Limits& limits)
      : problem_(problem),
        choice_(choice),
        columns_(choice),
        limits_(limits),
        code_(problem.reducer, problem.dtype, terms()) {}

  [[nodiscard]] Pass shape(const std::array<std::int64_t, 3>& extents, bool merges) const {
    const Unsharded whole = problem_.unsharded.value_or(Unsharded{extents[0], extents[1], extents[2]});
    Pass pass{whole.outer, extents[1], whole.inner, merges, whole.inner == 1 && !merges};
    const int size = size_of(problem_.dtype);
    if (!pass.rows && !merges) pass.lanes = std::min(widest_lanes(size, pass.inner), 8);
    const std::int64_t load_length = pass.rows ? 16 / size : 1;
    const std::int64_t loads = divide_up(pass.length, load_length);
    const std::int64_t tasks = pass.outer * pass.inner / pass.lanes;
    share_rows(pass, loads, tasks);

    const std::int64_t item_loads = divide_up(loads, pass.row_threads);
    const std::int64_t items = tasks * pass.row_threads;
    const bool full = !pass.rows && items >= columns_.fill * units_to_fill(limits_);
    const std::int64_t parts_to_fill = merges || full ? 1 : reduction_items(limits_) / items;
    const std::int64_t parts =
        std::max(divide_up(item_loads, max_item_loads), std::min(parts_to_fill, item_loads / min_item_loads));
    pass.part_length = std::min(pass.length, divide_up(item_loads, parts) * pass.row_threads * load_length);
    pass.parts = divide_up(pass.length, pass.part_length);
    pass.outer = extents[0];
    pass.inner = extents[2];
    return pass;
  }

  [[nodiscard]] std::int64_t partial_bytes(const Pass& pass) const {
    return pass.outer * pass.parts * pass.inner * code_.accumulator_bytes();
  }

  [[nodiscard]] Launch launch(const Pass& pass, bool partial, std::vector<ValueId> buffers) const {
    const int size = size_of(problem_.dtype);
    const int result_size = size_of(code_.result());
    const std::int64_t tasks = pass.outer * pass.parts * pass.inner / pass.lanes;
    LaunchBuilder launch(pass.merges ? "reduce_columns" : choice_.kernel, choice_);
    code_.define(launch, limits_);
    if (buffers.size() > 2) launch.define("INDICES", 1);
    launch.define_access("INPUT", size, pass.rows ? 16 / size : pass.lanes);
    launch.define_access("OUTPUT", result_size,
                         result_size == size && !code_.gives_position() ? pass.lanes : 1);
    launch.define("TASK_LANES", pass.lanes);
    define_row_lanes(launch, pass.row_threads, pass.row_lane_stride);
    launch.define("PARTIAL", partial ? 1 : 0);
    if (pass.rows) {
      const int lanes = 16 / size;
      const bool aligned = pass.length % lanes == 0;
      const std::int64_t vectors = divide_up(pass.part_length + (aligned ? 0 : lanes - 1), lanes);
      launch.define("ALIGNED", aligned ? 1 : 0);
      launch.define("LONG_ROWS", vectors >= 64 ? 1 : 0);
      launch.define("BATCH", even_piece(divide_up(vectors, pass.row_threads), 4));
    } else {
      launch.define("MERGE", pass.merges ? 1 : 0);
      launch.define("BATCH", pass.merges ? 4 : columns_.batch);
      launch.divisor("row_chunks", pass.inner / pass.lanes);
    }
    launch.argument("tasks", tasks);
    launch.argument("length", pass.length);
    launch.argument("part_length", pass.part_length);
    launch.divisor("parts", pass.parts);
    launch.divisor("count", std::min(terms(), max_index));
    launch.divisor("inner", problem_.inner);
    return launch.with_groups(std::move(buffers), divide_up(tasks, pass.group_tasks));
  }

 private:
  [[nodiscard]] std::int64_t terms() const {
    if (problem_.unsharded) return problem_.unsharded->terms;
    std::int64_t terms = problem_.length;
    for (const auto& extents : problem_.further) terms *= extents[1];
    return terms;
  }

  void share_rows(Pass& pass, std::int64_t loads, std::int64_t tasks) const {
    const int group = choice_["group"];
    const int wanted = choice_["loads"] > 0 ? floor_power_of_two(divide_up(loads, choice_["loads"])) : 1;
    if (pass.rows) {
      pass.row_threads = std::min(wanted, group);
      pass.group_tasks = group / pass.row_threads;
      return;
    }
    // Neighbouring work items read neighbouring chunks, so the lanes of one task stand a row or a warp apart.
    const std::int64_t chunks = pass.inner / pass.lanes;
    const int row_threads = chunks >= 32 && tasks >= reduction_items(limits_) ? 1 : wanted;
    const std::int64_t least = std::min<std::int64_t>({chunks, columns_.neighbours, group});
    pass.row_lane_stride =
        row_threads == 1 ? group : static_cast<int>(std::max(least, group / row_threads / least * least));
    pass.row_threads = group / pass.row_lane_stride;
    pass.group_tasks = pass.row_lane_stride;
  }

  const ReduceProblem& problem_;
  const Choice& choice_;
  ColumnSettings columns_;
  const Limits& limits_;
  ReducerCode code_;
};

}  // namespace

std::vector<Choice> choices(const ReduceProblem& problem, const Limits& limits) {
  // `loads` is how many a work item should have to do, and so decides the threads a row; 0 means one.
  const bool rows = (problem.unsharded ? problem.unsharded->inner : problem.inner) == 1;
  const Choice usual = make_choice(rows ? "reduce_rows" : "reduce_columns", limits, 128).with("loads", 4);
  std::vector<Choice> result;
  if (limits.serial_items) {
    result.push_back(make_choice(rows ? "reduce_lines" : "reduce_columns", limits, 64).with("loads", 0));
  }
  add_varied(result, usual, "loads", {1, 2, 8, 16});
  add_launch_variations(result, usual, limits);
  if (rows || !limits.gpu) return result;
  // More loads in flight, or more work items on each column, in place of a split.
  const Choice unsplit = usual.with("fill", 128);
  const Choice large = unsplit.with("group", make_choice(usual.kernel, limits, 512)["group"]);
  result.insert(result.end(),
                {usual.with("fill", 4096), usual.with("batch", 8), usual.with("neighbours", 128),
                 unsplit.with("batch", 8), unsplit.with("neighbours", 8), large, large.with("batch", 8)});
  return result;
}

void emit(const ReduceProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  const Reduction reduction(problem, choice, to.limits);
  ValueId source = to.reads[0];
  Pass pass = reduction.shape({problem.outer, problem.length, problem.inner}, problem.merges);
  for (auto next = problem.further.begin(); pass.parts > 1 || next != problem.further.end();) {
    const ValueId partials = to.plan.add_temporary({reduction.partial_bytes(pass)});
    to.plan.launches.push_back(reduction.launch(pass, true, {partials, source}));
    source = partials;
    pass = reduction.shape(pass.parts > 1 ? std::array{pass.outer, pass.parts, pass.inner} : *next++, true);
  }
  std::vector<ValueId> buffers = to.writes;
  buffers.insert(buffers.begin() + 1, source);
  to.plan.launches.push_back(reduction.launch(pass, problem.reducer.partial, buffers));
}

}  // namespace tensorop
