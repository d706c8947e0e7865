#include <algorithm>
#include <bit>

#include "families/arithmetic.hpp"
#include "families/family.hpp"
#include "families/launch_builder.hpp"
#include "families/reducers.hpp"

namespace tensorop {
namespace {

// Keeps sums accurate, and a work item far from any driver's limit on loops.
constexpr std::int64_t max_loads_an_item = 256;
// Fewer are not worth another launch.
constexpr std::int64_t min_loads_an_item = 8;

// Enough work items to hide the memory's latency.
std::int64_t wanted_items(const Limits& limits) {
  if (!limits.gpu) return 2048;
  return std::int64_t{4096} * (limits.compute_units > 0 ? limits.compute_units : 64);
}

int floor_power_of_two(std::int64_t value) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

// One launch: it reduces `length` to `parts`, which are merged by the next unless there is just one.
struct Pass {
  std::int64_t length = 0;
  bool merges = false;
  bool rows = false;
  int lanes = 1;        // Output elements in a task.
  int team = 1;         // Work items on one task.
  int team_stride = 1;  // How far apart they are.
  int group_tasks = 1;
  std::int64_t part_length = 0;
  std::int64_t parts = 1;
};

Pass shape_pass(const ReduceProblem& problem, const Choice& choice, const Limits& limits, std::int64_t length,
                bool merges) {
  const int size = size_of(problem.dtype);
  const int group = choice["group"];
  Pass pass{.length = length, .merges = merges, .rows = problem.inner == 1 && !merges};
  if (!pass.rows && !merges) pass.lanes = std::min(widest_lanes(size, problem.inner), 8);
  const std::int64_t chunks = problem.inner / pass.lanes;
  const std::int64_t load_length = pass.rows ? 16 / size : 1;
  const std::int64_t loads = divide_up(length, load_length);
  const std::int64_t tasks = problem.outer * chunks;

  const int wanted_team = choice["loads"] > 0 ? floor_power_of_two(divide_up(loads, choice["loads"])) : 1;
  if (pass.rows) {
    pass.team = std::min(wanted_team, group);
    pass.group_tasks = group / pass.team;
  } else {
    const bool side_by_side = chunks >= 32;
    const int team = side_by_side && tasks >= wanted_items(limits) ? 1 : wanted_team;
    const std::int64_t least = std::min<std::int64_t>({chunks, 32, group});
    pass.team_stride = team == 1 ? group : static_cast<int>(std::max(least, group / team / least * least));
    pass.team = group / pass.team_stride;
    pass.group_tasks = pass.team_stride;
  }

  const std::int64_t item_loads = divide_up(loads, pass.team);
  const std::int64_t parts_to_fill = merges ? 1 : wanted_items(limits) / (tasks * pass.team);
  const std::int64_t parts = std::max(divide_up(item_loads, max_loads_an_item),
                                      std::min(parts_to_fill, item_loads / min_loads_an_item));
  pass.part_length = std::min(length, divide_up(item_loads, parts) * pass.team * load_length);
  pass.parts = divide_up(length, pass.part_length);
  return pass;
}

Launch launch_pass(const ReduceProblem& problem, const Pass& pass, const Choice& choice,
                   const ReducerCode& code, const Limits& limits, std::vector<Slot> buffers) {
  const int size = size_of(problem.dtype);
  const std::int64_t tasks = problem.outer * pass.parts * problem.inner / pass.lanes;
  LaunchBuilder launch(pass.merges ? "reduce_columns" : choice.kernel, choice);
  code.define(launch, limits);
  if (buffers.size() > 2) launch.define("INDICES", 1);
  launch.define_access("INPUT", size, pass.rows ? 16 / size : pass.lanes);
  launch.define_access("OUTPUT", size, pass.lanes);
  launch.define("TEAM", pass.team);
  launch.define("TEAM_HALF", floor_power_of_two(pass.team - 1));
  launch.define("TEAM_STRIDE", pass.team_stride);
  launch.define("PARTIAL", pass.parts > 1 ? 1 : 0);
  if (pass.rows) {
    const int lanes = 16 / size;
    const bool aligned = pass.length % lanes == 0;
    const std::int64_t vectors = divide_up(pass.part_length + (aligned ? 0 : lanes - 1), lanes);
    launch.define("ALIGNED", aligned ? 1 : 0);
    launch.define("LONG_ROWS", vectors >= 64 ? 1 : 0);
    launch.define("BATCH", even_piece(divide_up(vectors, pass.team), 4));
  } else {
    launch.define("MERGE", pass.merges ? 1 : 0);
    launch.define("BATCH", 4);
    launch.divisor("row_chunks", problem.inner / pass.lanes);
  }
  launch.argument("tasks", tasks);
  launch.argument("length", pass.length);
  launch.argument("part_length", pass.part_length);
  launch.divisor("parts", pass.parts);
  launch.argument("count", problem.length);
  return launch.with_groups(std::move(buffers), divide_up(tasks, pass.group_tasks));
}

}  // namespace

std::vector<Choice> choices(const ReduceProblem& problem, const Limits& limits) {
  // `loads` is how many a work item should have to do, and so decides the size of a team; 0 means no teams.
  const bool rows = problem.inner == 1;
  const Choice usual = make_choice(rows ? "reduce_rows" : "reduce_columns", limits, 128).with("loads", 4);
  std::vector<Choice> result;
  if (limits.serial_items) {
    result.push_back(make_choice(rows ? "reduce_lines" : "reduce_columns", limits, 64).with("loads", 0));
  }
  add_varied(result, usual, "loads", {1, 2, 8, 16});
  add_launch_variations(result, usual, limits);
  return result;
}

void emit(const ReduceProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  const ReducerCode code(problem.reducer, problem.dtype, problem.length);
  Slot source = to.reads[0];
  Pass pass = shape_pass(problem, choice, to.limits, problem.length, false);
  while (pass.parts > 1) {
    const Slot partials =
        to.plan.add_scratch({problem.outer * pass.parts * problem.inner * code.accumulator_bytes()});
    to.plan.launches.push_back(launch_pass(problem, pass, choice, code, to.limits, {partials, source}));
    source = partials;
    pass = shape_pass(problem, choice, to.limits, pass.parts, true);
  }
  std::vector<Slot> buffers = to.writes;
  buffers.insert(buffers.begin() + 1, source);
  to.plan.launches.push_back(launch_pass(problem, pass, choice, code, to.limits, buffers));
}

}  // namespace tensorop
