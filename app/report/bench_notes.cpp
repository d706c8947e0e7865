// What bench says on standard error.

#include <fmt/core.h>

#include "report/bench_report.hpp"

namespace tensorop {

void print_result_notes(const BenchResult& result, bool quiet) {
  for (const Measurement& one : result.measurements) {
    const std::string place = fmt::format("{} on {}", result.subject.name, one.device.id);
    for (const Trial& trial : one.trials) {
      if (trial.wrong)
        print_error(fmt::format("{}: candidate '{}': {}", place, trial.candidate, trial.fault));
    }
    if (one.outcome == ExitCode::unsupported) {
      print_note(fmt::format("{}: {}", place, one.message));
    } else if (!one.passed()) {
      print_error(fmt::format("{}: {}", place, one.message));
    } else if (one.inconclusive) {
      print_note(fmt::format("{} is inconclusive: {}", place, one.message));
    }
    if (!one.baseline) continue;
    const Baseline::Entry& before = one.baseline->before;
    if (one.baseline->verdict == Verdict::slower) {
      print_error(fmt::format("{} is slower: {}, against {} in the baseline", place,
                              format_seconds(one.timing.median), format_seconds(before.timing.median)));
    }
    if (quiet) continue;
    if (before.device_name != one.device.name) {
      print_note(fmt::format("{}: the baseline is from another device, {}", place, before.device_name));
    }
    if (one.timing.queue_held && !before.timing.queue_held) {
      print_note(fmt::format(
          "{}: the baseline's time includes the host's submitting, up to 12 us a launch, and this "
          "run's does not; save a new baseline",
          place));
    }
    if (before.hot != one.hot)
      print_note(fmt::format("{}: only one of this run and the baseline is --hot", place));
  }
}

void print_tuning_notes(const BenchOptions& options, std::span<const BenchResult> results) {
  const auto any_chosen = [&](Chosen chosen) {
    return any_measurement(results,
                           [&](const Measurement& one) { return one.passed() && one.chosen == chosen; });
  };
  const std::string file = options.kernels.store.file().string();
  if (any_chosen(Chosen::from_store)) print_note(fmt::format("used stored tuning from {}", file));
  if (any_chosen(Chosen::by_search)) {
    print_note(options.keep_winners ? fmt::format("stored the tuning in {}", file)
                                    : "the tuning is not stored with --no-cache or --kernel-dir");
  }
}

}  // namespace tensorop
