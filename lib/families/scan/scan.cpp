#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "families/scan/group_scan.hpp"
#include "families/scan/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/plan.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

struct ScanParts : LaunchSettings {
  int steps = 64;
  KERNEL_SETTINGS("scan", steps)
};

struct ScanRows : LaunchSettings {
  std::optional<int> rounds;  // In one part of a row, if it is cut.
  KERNEL_SETTINGS("scan_rows", rounds)
};

struct ScanColumns : LaunchSettings {
  int row_threads = 8;
  int lanes = 1;
  KERNEL_SETTINGS("scan_columns", row_threads, lanes)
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
// Each part's group adds up the totals of those before it.
constexpr std::int64_t max_row_parts = 4096;

// scan_rows takes a whole row again where a plain sum overflowed, which is cheaper than a second sum beside
// it.
bool repeats_rows(const ScanRows& kernel, const ScanProblem& problem) {
  return problem.kind == Reducer::Kind::sum_in_range && !kernel.rounds;
}

ReducerKernel rows_reducer(const ScanRows& kernel, const ScanProblem& problem) {
  return {{repeats_rows(kernel, problem) ? Reducer::Kind::sum : problem.kind}, problem.dtype, problem.length};
}

// The best guess first.
std::vector<Choice> rows_choices(const ScanProblem& problem, const Features& features) {
  const std::int64_t chunks = problem.length / widest_lanes(size_of(problem.dtype), problem.length);
  const ScanRows whole{groups_of(std::clamp(floor_power_of_two(chunks / row_batch), 32, 128), features)};
  if (problem.inner > 1 || problem.carried || problem.merges || chunks < whole.group) return {};
  const std::int64_t rounds = divide_up(chunks, std::int64_t{row_batch} * whole.group);
  std::vector<ScanRows> listed;
  for (const std::int64_t parts : {max_row_parts, max_row_parts / 4}) {
    const std::int64_t each = divide_up(rounds, parts);
    if (each < rounds && each <= max_rounds) listed.push_back(with(whole, &ScanRows::rounds, each));
  }
  // Parts read the input twice, which pays only where whole rows leave the device idle.
  const bool fills = rounds <= 4 || problem.outer >= 2 * units_to_fill(features) - 8;
  if (rounds <= max_rounds) listed.insert(fills ? listed.begin() : listed.end(), whole);
  std::erase_if(listed, [&](const ScanRows& kernel) {
    return group_scan_size(kernel.group, row_batch, features) *
               rows_reducer(kernel, problem).accumulator_bytes() >=
           features.local_memory_bytes;
  });
  return {listed.begin(), listed.end()};
}

void emit_scan(const ScanRows& kernel, const ScanProblem& problem, Destination& to) {
  const int size = size_of(problem.dtype);
  const int lanes = widest_lanes(size, problem.length);
  const std::int64_t chunks = problem.length / lanes;
  const std::int64_t part_length =
      kernel.rounds ? std::int64_t{*kernel.rounds} * row_batch * kernel.group : chunks;
  const std::int64_t parts = divide_up(chunks, part_length);
  const auto add = [&](ValueId target, bool gives_totals, std::optional<ValueId> totals) {
    LaunchBuilder launch(kernel);
    rows_reducer(kernel, problem).define(launch, to.features);
    gives_totals ? launch.writes("totals", target, "Acc")
                 : launch.writes_chunks("output", target, size, lanes);
    launch.reads_chunks("input", to.reads[0], size, lanes);
    if (totals) launch.reads("totals", *totals, "Acc");
    define_group_scan(launch, kernel.group, row_batch, "Acc", to.features);
    if (repeats_rows(kernel, problem)) launch.local_array("overflowed", "uint", 1);
    launch.define_flag("REPEATS", repeats_rows(kernel, problem));
    launch.define_flag("TOTALS", gives_totals);
    launch.define_flag("CARRY", totals.has_value());
    launch.define_flag("EXCLUSIVE", problem.exclusive && !gives_totals);
    launch.define_flag("REVERSE", problem.reverse);
    launch.argument("tasks", problem.outer * parts);
    launch.divisor("parts", parts);
    launch.argument("length", chunks);
    launch.argument("part_length", part_length);
    to.plan.launches.push_back(launch.for_groups(problem.outer * parts));
  };
  if (!kernel.rounds) return add(to.writes[0], false, std::nullopt);
  const ValueId totals = to.plan.add_temporary({problem.outer * parts * accumulator_bytes(problem)});
  add(totals, true, std::nullopt);
  add(to.writes[0], false, totals);
}

// The steps that a work item of scan_columns takes in one round.
constexpr int column_batch = 8;

// The best guess first.
std::vector<ScanColumns> columns_choices(const ScanProblem& problem, const Features& features) {
  std::vector<ScanColumns> listed;
  if (problem.inner == 1 || problem.carried || problem.merges) return listed;
  const int size = size_of(problem.dtype);
  for (const int threads : {8, 16}) {
    for (const int bytes : {8, 16, 4}) {
      const ScanColumns kernel{groups_of(128, features), threads,
                               std::min(widest_lanes(size, problem.inner), std::max(bytes / size, 1))};
      if (problem.length >= threads * column_batch && problem.length <= max_rounds * threads * column_batch &&
          kernel.group * kernel.lanes * accumulator_bytes(problem) <= features.local_memory_bytes)
        listed.push_back(kernel);
    }
  }
  return listed;
}

void emit_scan(const ScanColumns& kernel, const ScanProblem& problem, Destination& to) {
  const std::int64_t row_chunks = problem.inner / kernel.lanes;
  LaunchBuilder launch(kernel);
  ReducerKernel({problem.kind}, problem.dtype, problem.length).define(launch, to.features);
  launch.writes_chunks("output", to.writes[0], size_of(problem.dtype), kernel.lanes);
  launch.reads_chunks("input", to.reads[0], size_of(problem.dtype), kernel.lanes);
  launch.local_array("totals", "Acc", std::int64_t{kernel.group} * kernel.lanes);
  launch.define("ROW_THREADS", kernel.row_threads);
  launch.define("BATCH", column_batch);
  launch.define_flag("EXCLUSIVE", problem.exclusive);
  launch.define_flag("REVERSE", problem.reverse);
  launch.argument("tasks", problem.outer * row_chunks);
  launch.divisor("row_chunks", row_chunks);
  launch.argument("length", problem.length);
  to.plan.launches.push_back(launch.for_items(problem.outer * row_chunks * kernel.row_threads));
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
  const std::vector<Choice> rows = rows_choices(problem, features);
  result.insert(features.gpu ? result.begin() : result.end(), rows.begin(), rows.end());
  const std::vector<ScanColumns> columns = columns_choices(problem, features);
  const bool fills =
      features.gpu && problem.outer * problem.inner * size_of(problem.dtype) >= 128 * units_to_fill(features);
  result.insert(fills ? result.begin() : result.end(), columns.begin(), columns.end());
  return result;
}

void emit(const ScanProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  KernelTable<ScanParts, ScanRows, ScanColumns>::visit(
      choice, [&](const auto& kernel) { emit_scan(kernel, problem, to); });
}

}  // namespace tensorop
