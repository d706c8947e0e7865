#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "families/scan/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct ScanParts : LaunchSettings {
  int steps = 64;
  KERNEL_SETTINGS("scan", steps)
};

struct ScanRows : LaunchSettings {
  KERNEL_SETTINGS("scan_rows")
};

// The kernels' terms.
struct Parts {
  bool along = false;
  int lanes = 1;
  std::int64_t row_chunks = 1;
  std::int64_t length = 1;  // In chunks.
  std::int64_t part_length = 1;
  std::int64_t count = 1;
};

Parts cut(const ScanProblem& problem, int steps) {
  Parts parts{.along = problem.inner == 1};
  if (!problem.merges)
    parts.lanes = widest_lanes(size_of(problem.dtype), parts.along ? problem.length : problem.inner);
  parts.row_chunks = parts.along ? 1 : problem.inner / parts.lanes;
  parts.length = parts.along ? problem.length / parts.lanes : problem.length;
  parts.part_length = even_piece(parts.length, steps);
  parts.count = divide_up(parts.length, parts.part_length);
  return parts;
}

// The chunks that a work item of scan_rows takes in one round.
constexpr int row_batch = 4;
// Keeps the carry accurate, and a work item far from any driver's limit on loops.
constexpr std::int64_t max_rounds = 128;
// With fewer, a device is better filled by cutting them.
constexpr std::int64_t min_rows = 256;

// scan_rows takes a row again where a plain sum overflowed, which is cheaper than a second sum beside it.
bool repeats_rows(const ScanProblem& problem) {
  return problem.kind == Reducer::Kind::sum_in_range;
}

ReducerKernel rows_reducer(const ScanProblem& problem) {
  return {{repeats_rows(problem) ? Reducer::Kind::sum : problem.kind}, problem.dtype, problem.length};
}

// Two halves, and the mark of an overflow.
std::int64_t scanned_size(const ScanRows& kernel, const ScanProblem& problem) {
  return 2 * row_batch * kernel.group + (repeats_rows(problem) ? 1 : 0);
}

std::optional<ScanRows> rows_choice(const ScanProblem& problem, const Features& features) {
  const std::int64_t chunks = problem.length / widest_lanes(size_of(problem.dtype), problem.length);
  const ScanRows kernel{groups_of(std::clamp(floor_power_of_two(chunks / row_batch), 32, 128), features)};
  const bool has_room = scanned_size(kernel, problem) * rows_reducer(problem).accumulator_bytes() <=
                        features.local_memory_bytes;
  const bool fits = has_room && chunks >= kernel.group && chunks <= max_rounds * row_batch * kernel.group;
  return problem.inner == 1 && !problem.carried && !problem.merges && fits ? std::optional(kernel)
                                                                           : std::nullopt;
}

void emit_scan(const ScanRows& kernel, const ScanProblem& problem, Destination& to) {
  const int size = size_of(problem.dtype);
  const int lanes = widest_lanes(size, problem.length);
  LaunchBuilder launch(kernel);
  rows_reducer(problem).define(launch, to.features);
  launch.writes_chunks("output", to.writes[0], size, lanes);
  launch.reads_chunks("input", to.reads[0], size, lanes);
  launch.local_array("scanned", "Acc", scanned_size(kernel, problem));
  launch.define_flag("REPEATS", repeats_rows(problem));
  launch.define("BATCH", row_batch);
  launch.define_flag("EXCLUSIVE", problem.exclusive);
  launch.define_flag("REVERSE", problem.reverse);
  launch.argument("rows", problem.outer);
  launch.argument("length", problem.length / lanes);
  to.plan.launches.push_back(launch.for_groups(problem.outer));
}

// With several parts: sum each, scan the sums, and scan each part on from its carry.
void emit_scan(const ScanParts& kernel, const ScanProblem& problem, Destination& to) {
  const int size = size_of(problem.dtype);
  const Parts parts = cut(problem, kernel.steps);
  const std::int64_t tasks = problem.outer * parts.count * parts.row_chunks;
  const auto add = [&](bool totals, ValueId target, std::optional<ValueId> carries) {
    LaunchBuilder launch(kernel);
    ReducerKernel({problem.kind}, problem.dtype, problem.length).define(launch, to.features);
    totals || problem.merges ? launch.writes("totals", target, "Acc")
                             : launch.writes_chunks("output", target, size, parts.lanes);
    problem.merges ? launch.reads("earlier", to.reads[0], "Acc")
                   : launch.reads_chunks("input", to.reads[0], size, parts.lanes);
    if (carries) launch.reads("carries", *carries, "Acc");
    launch.define_flag("ALONG", parts.along);
    launch.define_flag("MERGE", problem.merges);
    launch.define_flag("TOTALS", totals);
    launch.define_flag("CARRY", carries.has_value());
    launch.define_flag("EXCLUSIVE", problem.exclusive && !totals);
    launch.define_flag("REVERSE", problem.reverse && !totals);
    launch.argument("tasks", tasks);
    launch.argument("length", parts.length);
    launch.argument("part_length", parts.part_length);
    launch.divisor("parts", parts.count);
    launch.divisor("row_chunks", parts.row_chunks);
    to.plan.launches.push_back(launch.for_items(tasks));
  };
  if (parts.count == 1)
    return add(false, to.writes[0], problem.carried ? std::optional(to.reads[1]) : std::nullopt);

  const std::int64_t bytes = problem.outer * parts.count * problem.inner * accumulator_bytes(problem);
  const ValueId totals = to.plan.add_temporary({bytes});
  const ValueId carries = to.plan.add_temporary({bytes});
  add(true, totals, std::nullopt);
  const ScanProblem of_totals = scan_of_totals(problem, parts.count);
  Destination to_carries{to.features, to.plan, {totals, to.reads.back()}, {carries}};
  emit(of_totals, choices(of_totals, to.features).front(), to_carries);
  add(false, to.writes[0], carries);
}

}  // namespace

int accumulator_bytes(const ScanProblem& problem) {
  return ReducerKernel({problem.kind}, problem.dtype, problem.length).accumulator_bytes();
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

std::vector<Choice> choices(const ScanProblem& problem, const Features& features) {
  // Along a row, neighbouring work items are a part apart, so parts are short.
  const bool short_parts = problem.inner == 1 && !features.serial_items;
  const int steps = widest_lanes(size_of(problem.dtype), problem.length) > 1 ? 2 : 8;
  const ScanParts preferred{groups_of(256, features), short_parts ? steps : 64};
  std::vector<Choice> result = choices_around(preferred, &ScanParts::steps, {2, 4, 16, 256}, features);
  if (const auto rows = rows_choice(problem, features)) {
    result.insert(features.gpu && problem.outer >= min_rows ? result.begin() : result.end(), *rows);
  }
  return result;
}

void emit(const ScanProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  KernelTable<ScanParts, ScanRows>::visit(choice,
                                          [&](const auto& kernel) { emit_scan(kernel, problem, to); });
}

}  // namespace tensorop
