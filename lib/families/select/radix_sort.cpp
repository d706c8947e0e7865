#include "families/generate/problem.hpp"
#include "families/scan/group_scan.hpp"
#include "families/scan/problem.hpp"
#include "families/select/sort.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

constexpr int radix_digits = 256;
constexpr int flag_words = 32;

// Two masks and a count for each team and digit, and a shift for each digit.
std::int64_t ranking_words(int group) {
  return std::int64_t{3 * group / 32 + 1} * radix_digits;
}

int digit_scans(int group) {
  return 2 * radix_digits / group;
}

}  // namespace

std::vector<Choice> RadixSort::choices(const Features& features) {
  std::vector<Choice> result;
  for (const int group : {256, 128, 64}) {
    const std::int64_t words = ranking_words(group) + group_scan_size(group, digit_scans(group), features);
    if (group <= features.max_group_size && 4 * words <= features.local_memory_bytes)
      add_varied(result, RadixSort{{group}, features.gpu && !features.few_registers ? 16 : 4},
                 &RadixSort::items, {8});
  }
  return result;
}

void RadixSort::emit(const SortProblem& problem, ValueId rows, Destination& to) const {
  const std::int64_t lines = problem.outer * problem.inner;
  const std::int64_t tiles = divide_up(problem.length, std::int64_t{group} * items);
  const std::int64_t words = lines * problem.length * 2 * entry_words(problem);
  const int passes = size_of(problem.dtype);
  require_indexable(std::max(words, lines * tiles * radix_digits));
  const ValueId planes = to.plan.add_temporary({4 * (flag_words + words)});
  const ValueId counts = to.plan.add_temporary({4 * lines * tiles * radix_digits});
  const ValueId running = to.plan.add_temporary({4 * lines * tiles * radix_digits});
  const auto add = [&](LaunchBuilder& launch, int pass, std::int64_t scratch_words) {
    launch.define("ITEMS", items);
    launch.define("FLAG_WORDS", flag_words);
    launch.argument("tasks", lines * tiles);
    launch.divisor("tiles", tiles);
    launch.argument("entries", lines * problem.length);
    launch.argument("pass", pass);
    to.plan.launches.push_back(launch.for_groups(lines * tiles, scratch_words));
  };

  emit_generated(FillProblem({DType::u32, {flag_words}}, 0), {}, planes, to);
  LaunchBuilder first = start_sorting("radix_entries", *this, problem, rows);
  first.writes("planes", planes);
  add(first, 0, passes);
  for (int pass = 0; pass < passes; ++pass) {
    LaunchBuilder counting = start_sorting("radix_counts", *this, problem, rows);
    counting.writes("counts", counts);
    counting.reads("planes", planes);
    add(counting, pass, radix_digits);
    emit_part(ScanProblem{DType::i32, lines * radix_digits, tiles}, counts, running, to);
    LaunchBuilder moving = start_sorting(name, *this, problem, rows);
    moving.writes("planes", planes);
    moving.reads("counts", running);
    define_group_scan(moving, group, digit_scans(group), "uint", to.features);
    add(moving, pass, ranking_words(group));
  }
  LaunchBuilder last = start_sorting("radix_results", *this, problem, rows);
  write_runs(last, problem, std::nullopt, problem.k, to);
  last.reads("planes", planes);
  add(last, passes, 0);
}

}  // namespace tensorop
