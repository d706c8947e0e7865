#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "families/scan/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

// The kernels' terms.
struct Parts {
  bool along = false;
  int lanes = 1;
  std::int64_t row_chunks = 1;
  std::int64_t length = 1;  // In chunks.
  std::int64_t part_length = 1;
  std::int64_t count = 1;
};

Parts cut(const ScanProblem& problem, const Choice& choice) {
  Parts parts{.along = problem.inner == 1};
  if (!problem.merges)
    parts.lanes = widest_lanes(size_of(problem.dtype), parts.along ? problem.length : problem.inner);
  parts.row_chunks = parts.along ? 1 : problem.inner / parts.lanes;
  parts.length = parts.along ? problem.length / parts.lanes : problem.length;
  parts.part_length = even_piece(parts.length, choice["steps"]);
  parts.count = divide_up(parts.length, parts.part_length);
  return parts;
}

// The chunks that a work item of scan_rows takes in one round.
constexpr int row_batch = 4;
// Keeps the carry accurate, and a work item far from any driver's limit on loops.
constexpr std::int64_t max_rounds = 128;
// With fewer, a device is better filled by cutting them.
constexpr std::int64_t min_rows = 256;

LaunchBuilder start_launch(const ScanProblem& problem, const Choice& choice, int lanes,
                           const Limits& limits) {
  LaunchBuilder launch(choice.kernel, choice);
  ReducerCode({problem.kind}, problem.dtype, problem.length).define(launch, limits);
  launch.define_access("INPUT", size_of(problem.dtype), lanes);
  launch.define_access("OUTPUT", size_of(problem.dtype), lanes);
  return launch;
}

std::optional<Choice> rows_choice(const ScanProblem& problem, const Limits& limits) {
  const std::int64_t chunks = problem.length / widest_lanes(size_of(problem.dtype), problem.length);
  const Choice choice =
      make_choice("scan_rows", limits, std::clamp(floor_power_of_two(chunks / row_batch), 32, 128));
  const bool has_room =
      2 * row_batch * choice["group"] * accumulator_bytes(problem) <= limits.local_memory_bytes;
  const bool fits =
      has_room && chunks >= choice["group"] && chunks <= max_rounds * row_batch * choice["group"];
  return problem.inner == 1 && !problem.carried && !problem.merges && fits ? std::optional(choice)
                                                                           : std::nullopt;
}

void emit_rows(const ScanProblem& problem, const Choice& choice, Destination& to) {
  const int lanes = widest_lanes(size_of(problem.dtype), problem.length);
  LaunchBuilder launch = start_launch(problem, choice, lanes, to.limits);
  launch.define("BATCH", row_batch);
  launch.define("EXCLUSIVE", problem.exclusive ? 1 : 0);
  launch.define("REVERSE", problem.reverse ? 1 : 0);
  launch.argument("rows", problem.outer);
  launch.argument("length", problem.length / lanes);
  to.plan.launches.push_back(launch.with_groups({to.writes[0], to.reads[0]}, problem.outer));
}

}  // namespace

int accumulator_bytes(const ScanProblem& problem) {
  return ReducerCode({problem.kind}, problem.dtype, problem.length).accumulator_bytes();
}

ScanProblem scan_of_totals(const ScanProblem& problem, std::int64_t parts) {
  ScanProblem totals = problem;
  totals.dtype = computed_type(problem.dtype);
  totals.length = parts;
  totals.exclusive = true;
  // A plain number is an element like any other, and may be read in vectors.
  totals.merges = accumulator_bytes(problem) > size_of(totals.dtype);
  return totals;
}

std::vector<Choice> choices(const ScanProblem& problem, const Limits& limits) {
  // Along a row, neighbouring work items are a part apart, so parts are short.
  const bool short_parts = problem.inner == 1 && !limits.serial_items;
  const int steps = widest_lanes(size_of(problem.dtype), problem.length) > 1 ? 2 : 8;
  const Choice usual = make_choice("scan", limits).with("steps", short_parts ? steps : 64);
  std::vector<Choice> result = choices_around(usual, "steps", {2, 4, 16, 256}, limits);
  if (const auto rows = rows_choice(problem, limits)) {
    result.insert(limits.gpu && problem.outer >= min_rows ? result.begin() : result.end(), *rows);
  }
  return result;
}

// With several parts: sum each, scan the sums, and scan each part on from its carry.
void emit(const ScanProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  if (choice.kernel == "scan_rows") return emit_rows(problem, choice, to);
  const Parts parts = cut(problem, choice);
  const std::int64_t tasks = problem.outer * parts.count * parts.row_chunks;
  const auto launch = [&](bool totals, std::vector<ValueId> buffers) {
    LaunchBuilder builder = start_launch(problem, choice, parts.lanes, to.limits);
    builder.define("ALONG", parts.along ? 1 : 0);
    builder.define("MERGE", problem.merges ? 1 : 0);
    builder.define("TOTALS", totals ? 1 : 0);
    builder.define("CARRY", buffers.size() > 2 ? 1 : 0);
    builder.define("EXCLUSIVE", problem.exclusive && !totals ? 1 : 0);
    builder.define("REVERSE", problem.reverse && !totals ? 1 : 0);
    builder.argument("tasks", tasks);
    builder.argument("length", parts.length);
    builder.argument("part_length", parts.part_length);
    builder.divisor("parts", parts.count);
    builder.divisor("row_chunks", parts.row_chunks);
    to.plan.launches.push_back(builder.with_items(std::move(buffers), tasks));
  };
  if (parts.count == 1 && problem.carried) return launch(false, {to.writes[0], to.reads[0], to.reads[1]});
  if (parts.count == 1) return launch(false, {to.writes[0], to.reads[0]});

  const std::int64_t bytes = problem.outer * parts.count * problem.inner * accumulator_bytes(problem);
  const ValueId totals = to.plan.add_temporary({bytes});
  const ValueId carries = to.plan.add_temporary({bytes});
  launch(true, {totals, to.reads[0]});
  const ScanProblem of_totals = scan_of_totals(problem, parts.count);
  Destination to_carries{to.limits, to.plan, {totals, to.reads.back()}, {carries}};
  emit(of_totals, choices(of_totals, to.limits).front(), to_carries);
  launch(false, {to.writes[0], to.reads[0], carries});
}

}  // namespace tensorop
