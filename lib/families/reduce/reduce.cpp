#include <algorithm>

#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "families/reduce/row_lanes.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

// Enough work items to hide the memory's latency.
std::int64_t reduction_items(const Features& features) {
  return (features.gpu ? 4096 : 2048) * units_to_fill(features);
}

// `loads` is how many a work item should have to do, and so decides the threads a row; 0 means one.
struct ReduceRows : LaunchSettings {
  int loads = 4;
  KERNEL_SETTINGS("reduce_rows", loads)
};

struct ReduceLines : LaunchSettings {
  int loads = 0;
  KERNEL_SETTINGS("reduce_lines", loads)
};

struct ReduceColumns : LaunchSettings {
  int loads = 4;
  std::optional<int> batch;       // Loads that a work item has in flight.
  std::optional<int> neighbours;  // Work items that read side by side, at least.
  std::optional<int> fill;  // Work items a compute unit, from which a split is not worth its second launch.
  KERNEL_SETTINGS("reduce_columns", loads, batch, neighbours, fill)
};

constexpr int default_batch = 4;
constexpr int default_neighbours = 32;
constexpr int default_fill = 768;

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
  Reduction(const ReduceProblem& problem, const Choice& choice, const Features& features)
      : problem_(problem),
        choice_(choice),
        columns_(choice.as<ReduceColumns>()),
        features_(features),
        reducer_(problem.reducer, problem.dtype, terms()) {}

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
    const bool full = !pass.rows && items >= columns_.fill.value_or(default_fill) * units_to_fill(features_);
    const std::int64_t parts_to_fill = merges || full ? 1 : reduction_items(features_) / items;
    // A processor is through a short row sooner than it starts a second launch, let alone compiles one.
    const std::int64_t fewest_loads = pass.rows && features_.serial_items ? 512 : min_item_loads;
    const std::int64_t parts =
        std::max(divide_up(item_loads, max_item_loads), std::min(parts_to_fill, item_loads / fewest_loads));
    pass.part_length = std::min(pass.length, divide_up(item_loads, parts) * pass.row_threads * load_length);
    pass.parts = divide_up(pass.length, pass.part_length);
    pass.outer = extents[0];
    pass.inner = extents[2];
    return pass;
  }

  [[nodiscard]] std::int64_t partial_bytes(const Pass& pass) const {
    return pass.outer * pass.parts * pass.inner * reducer_.accumulator_bytes();
  }

  // A partial launch has one target, and the last one may have a second for indices.
  [[nodiscard]] Launch launch(const Pass& pass, bool partial, ValueId source,
                              std::span<const ValueId> targets) const {
    const int size = size_of(problem_.dtype);
    const int result_size = size_of(reducer_.result());
    const std::int64_t tasks = pass.outer * pass.parts * pass.inner / pass.lanes;
    LaunchBuilder launch(pass.merges ? ReduceColumns::name : std::string_view(choice_.kernel),
                         choice_.launch());
    reducer_.define(launch, features_);
    if (partial) {
      launch.writes("partials", targets[0], "Acc");
    } else {
      launch.writes_linkable(targets[0], result_size,
                             result_size == size && !reducer_.gives_position() ? pass.lanes : 1);
    }
    pass.merges ? launch.reads("earlier", source, "Acc")
                : launch.reads_chunks("input", source, size, pass.rows ? 16 / size : pass.lanes);
    if (targets.size() > 1) {
      launch.define("INDICES", 1);
      launch.writes("indices", targets[1], "uint2");
    }
    launch.define("TASK_LANES", pass.lanes);
    define_row_lanes(launch, {columns_.group, pass.row_threads, pass.row_lane_stride}, "Acc", features_);
    launch.define_flag("PARTIAL", partial);
    if (pass.rows && choice_.is<ReduceRows>()) {
      const int lanes = 16 / size;
      const bool aligned = pass.length % lanes == 0;
      const std::int64_t vectors = divide_up(pass.part_length + (aligned ? 0 : lanes - 1), lanes);
      launch.define_flag("ALIGNED", aligned);
      launch.define_flag("LONG_ROWS", vectors >= 64);
      launch.define("BATCH", even_piece(divide_up(vectors, pass.row_threads), 4));
    } else if (!pass.rows) {
      launch.define_flag("MERGE", pass.merges);
      launch.define("BATCH", pass.merges ? default_batch : columns_.batch.value_or(default_batch));
      launch.divisor("row_chunks", pass.inner / pass.lanes);
    }
    launch.argument("tasks", tasks);
    launch.argument("length", pass.length);
    launch.argument("part_length", pass.part_length);
    launch.divisor("parts", pass.parts);
    launch.divisor("count", std::min(terms(), max_index));
    launch.divisor("inner", problem_.inner);
    return launch.for_groups(divide_up(tasks, pass.group_tasks));
  }

 private:
  [[nodiscard]] std::int64_t terms() const {
    if (problem_.unsharded) return problem_.unsharded->terms;
    std::int64_t terms = problem_.length;
    for (const auto& extents : problem_.further) terms *= extents[1];
    return terms;
  }

  void share_rows(Pass& pass, std::int64_t loads, std::int64_t tasks) const {
    const int group = columns_.group;
    const int wanted = columns_.loads > 0 ? floor_power_of_two(divide_up(loads, columns_.loads)) : 1;
    if (pass.rows) {
      pass.row_threads = std::min(wanted, group);
      pass.group_tasks = group / pass.row_threads;
      return;
    }
    // Neighbouring work items read neighbouring chunks, so the lanes of one task stand a row or a warp apart.
    const std::int64_t chunks = pass.inner / pass.lanes;
    const int row_threads = chunks >= 32 && tasks >= reduction_items(features_) ? 1 : wanted;
    const std::int64_t least =
        std::min<std::int64_t>({chunks, columns_.neighbours.value_or(default_neighbours), group});
    pass.row_lane_stride =
        row_threads == 1 ? group : static_cast<int>(std::max(least, group / row_threads / least * least));
    pass.row_threads = group / pass.row_lane_stride;
    pass.group_tasks = pass.row_lane_stride;
  }

  const ReduceProblem& problem_;
  const Choice& choice_;
  ReduceColumns columns_;  // Any kernel's later launches are of this one, and all have its `loads`.
  const Features& features_;
  ReducerKernel reducer_;
};

}  // namespace

std::vector<Choice> choices(const ReduceProblem& problem, const Features& features) {
  const bool rows = (problem.unsharded ? problem.unsharded->inner : problem.inner) == 1;
  std::vector<Choice> result;
  const auto add = [&]<typename Kernel>(const Kernel& preferred, const Choice& on_a_processor) {
    if (features.serial_items) result.push_back(on_a_processor);
    add_varied(result, preferred, &Kernel::loads, {1, 2, 8, 16});
    add_launch_variations(result, preferred, features);
  };
  const ReduceColumns columns{groups_of(128, features)};
  rows ? add(ReduceRows{groups_of(128, features)}, ReduceLines{groups_of(64, features)})
       : add(columns, ReduceColumns{groups_of(64, features), 0});
  if (rows || !features.gpu) return result;
  // More loads in flight, or more work items on each column, in place of a split.
  const ReduceColumns unsplit = with(columns, &ReduceColumns::fill, 128);
  const ReduceColumns large = with(unsplit, &ReduceColumns::group, groups_of(512, features).group);
  result.insert(result.end(),
                {with(columns, &ReduceColumns::fill, 4096), with(columns, &ReduceColumns::batch, 8),
                 with(columns, &ReduceColumns::neighbours, 128), with(unsplit, &ReduceColumns::batch, 8),
                 with(unsplit, &ReduceColumns::neighbours, 8), large, with(large, &ReduceColumns::batch, 8)});
  return result;
}

void emit(const ReduceProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  const Reduction reduction(problem, choice, to.features);
  ValueId source = to.reads[0];
  Pass pass = reduction.shape({problem.outer, problem.length, problem.inner}, problem.merges);
  for (auto next = problem.further.begin(); pass.parts > 1 || next != problem.further.end();) {
    const ValueId partials = to.plan.add_temporary({reduction.partial_bytes(pass)});
    to.plan.launches.push_back(reduction.launch(pass, true, source, std::array{partials}));
    source = partials;
    pass = reduction.shape(pass.parts > 1 ? std::array{pass.outer, pass.parts, pass.inner} : *next++, true);
  }
  to.plan.launches.push_back(reduction.launch(pass, problem.reducer.partial, source, to.writes));
}

}  // namespace tensorop
