#include "harness/bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "harness/bench/copy_rate.hpp"
#include "harness/bench/gemm_rate.hpp"
#include "harness/bench/load_meter.hpp"
#include "harness/execute/second_draw.hpp"
#include "harness/models/chain_bounds.hpp"
#include "ops/registry.hpp"

namespace tensorop {

/// One device's part in a case.
struct Benchmark::DeviceRow {
  Session& session;
  Measurement result;
  Job* job = nullptr;
  std::optional<Execution> execution;
  std::optional<Value> first_output;

  /// Does `step` unless the row has failed, and records its failure.
  template <typename Step>
  void attempt(const Step& step) {
    if (!result.passed()) return;
    try {
      step();
    } catch (const Error& error) {
      result.outcome = error.code();
      result.message = error.what();
    }
  }

  /// An inconclusive result is still timed.
  void accept(const CheckResult& checked) {
    if (checked.status == CaseStatus::failed) throw Error(ExitCode::mismatch, checked.report);
    if (checked.status == CaseStatus::passed) return;
    result.inconclusive = true;
    result.message = checked.report;
  }

  [[nodiscard]] Subject subject() {
    const auto run = [this] {
      KernelTime time;
      attempt([&] { time = execution->run(); });
      return time;
    };
    return {run, result.buffer_sets, clock_warm_up(session.device())};
  }

  [[nodiscard]] Timing with_load(Timing timing, double others_share) const {
    if (!session.device().gpu()) timing.other_load = others_share;
    return timing;
  }
};

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::int64_t bytes_beyond_cache(const Features& features) {
  return (features.gpu ? 256 : 128) * mebibyte;
}

// A sample suits only the built-in kernels, which the tests check whole.
Job job_to_time(const ChainStep& step, const BenchCase& subject) {
  Job job =
      step.job(step.load(), {.stated = subject.tolerance, .sampled = !step.request.operation.own_kernel});
  for (const TensorSource& source : subject.expected) job.goldens.emplace_back(source.load());
  return job;
}

/// `auto` is settled for each case, since the best device may not do them all.
std::vector<Target> targets_for(const BenchCase& subject, const DeviceChoice& devices) {
  if (subject.api) return devices.within(*subject.api).targets();
  return devices.targets(IfNoneCan::take_best, [&](const DeviceInfo& device) {
    if (!subject.refusal.empty()) return;
    for (const OpenRequest& step : subject.requests()) planned_kernels(device, step.operation);
  });
}

}  // namespace

int buffer_sets_for(const Operation& operation, const Features& features) {
  constexpr std::int64_t most_sets = 1024;
  const std::int64_t beyond_cache = bytes_beyond_cache(features);
  const std::int64_t affordable = features.memory_bytes > 0 ? features.memory_bytes / 4 : 512 * mebibyte;
  if (operation.bytes == 0) return 1;

  std::int64_t footprint = 0;
  for (const TensorInfo& input : operation.inputs) footprint += input.bytes();
  for (const TensorInfo& output : operation.outputs) footprint += output.bytes();
  const std::int64_t wanted = (beyond_cache + operation.bytes - 1) / operation.bytes;
  const std::int64_t possible = std::min(affordable, 4 * beyond_cache) / footprint;
  return static_cast<int>(std::clamp<std::int64_t>(std::min(wanted, possible), 1, most_sets));
}

double Benchmark::copy_gb_per_s(Session& session) {
  const auto [entry, is_new] = copy_rates_.try_emplace(session.device().id, 0);
  if (is_new) {
    options_.on_progress(fmt::format("the copy rate of {}", session.device().id));
    try {
      entry->second = measure_copy_rate(session) / 1e9;
    } catch (const Error& error) {
      options_.on_note(fmt::format("{} has no copy rate: {}", session.device().id, error.what()));
    }
  }
  return entry->second;
}

double Benchmark::gemm_gflop_per_s(Session& session, DType type) {
  const auto [entry, is_new] = gemm_rates_.try_emplace({session.device().id, type}, 0);
  if (is_new) {
    options_.on_progress(fmt::format("the {} GEMM rate of {}", name_of(type), session.device().id));
    try {
      entry->second = measure_gemm_rate(session, type) / 1e9;
    } catch (const Error& error) {
      options_.on_note(
          fmt::format("{} has no {} GEMM rate: {}", session.device().id, name_of(type), error.what()));
    }
  }
  return entry->second;
}

void Benchmark::tune(DeviceRow& row) const {
  const Operation& operation = row.job->operation();
  const DeviceInfo& device = row.session.device();
  const std::vector<std::string> candidates = tuning_candidates(device, operation);
  if (candidates.empty()) return;
  Search found = search(candidates, [&](const std::string& candidate, Budget budget) {
    options_.on_progress(fmt::format("{} {}", device.id, candidate));
    budget.warm_up = std::max(budget.warm_up, clock_warm_up(device));
    return try_candidate(*row.execution, *row.job, row.result.buffer_sets, candidate, budget);
  });
  row.result.trials = std::move(found.trials);
  // Without a winner, running the default once more gives the row its error.
  row.execution->retune(found.winner);
  if (found.winner.empty() || !options_.keep_winners) return;
  try {
    options_.kernels.store.store(device, operation, found.winner);
  } catch (const Error& error) {
    throw system_failure("the winner, '{}', was not stored: {}", found.winner, error.what());
  }
}

void Benchmark::prepare(DeviceRow& row) const {
  Job& job = *row.job;
  Measurement& result = row.result;
  if (!result.hot) result.buffer_sets = buffer_sets_for(job.operation(), row.session.device().features);
  // A case's time must not depend on the cases before it.
  row.session.release_idle_buffers();
  Execution& execution =
      row.execution.emplace(row.session, job, options_.tune ? KernelSelection() : options_.kernels,
                            PrepareOptions{.guard_outputs = true, .buffer_sets = result.buffer_sets});
  if (options_.tune && !job.operation().own_kernel) tune(row);

  execution.run();
  const Outcome outcome = execution.outcome();
  result.kernels = outcome.kernels;
  result.candidate = outcome.candidate;
  result.chosen = outcome.chosen;
  row.accept(job.check(outcome, Compare::both).result());
}

void Benchmark::compare_with_baseline(DeviceRow& row, const Operation& operation, bool only_device) const {
  constexpr int second_chances = 4;
  if (!options_.baseline) return;
  const auto before = options_.baseline->find(operation, row.session.device(), only_device);
  if (!before) return;
  Timing& now = row.result.timing;
  // A passing disturbance slows one timing; slower code slows them all.
  for (int i = 1; i <= second_chances && judge(before->timing, now, options_.max_slowdown) == Verdict::slower;
       ++i) {
    options_.on_progress(fmt::format("{} seems slower; timing it again", row.session.device().id));
    std::this_thread::sleep_for(std::chrono::milliseconds(100 * i));
    const LoadMeter meter;
    const Timing again = sample(row.subject(), {});
    if (again.median < now.median) now = row.with_load(again, meter.others_share());
  }
  row.result.baseline = BaselineCheck{*before, judge(before->timing, now, options_.max_slowdown)};
}

std::vector<BenchResult> Benchmark::measure_all(std::span<const BenchCase> cases,
                                                const DeviceChoice& devices) {
  std::vector<BenchResult> results;
  std::optional<ExitCode> own_refusal;
  bool any_own_ran = false;
  for (const BenchCase& subject : cases) {
    options_.on_case(&subject - cases.data());
    const std::vector<Target> targets = targets_for(subject, devices);
    if (subject.chain) {
      std::ranges::move(measure_chain(subject, targets, devices.reference()), std::back_inserter(results));
      continue;
    }
    BenchResult& result = results.emplace_back(measure(subject, targets));
    for (Measurement& one : result.measurements) {
      if (!subject.request.operation.own_kernel) continue;
      const bool has_run = one.passed() || one.outcome == ExitCode::mismatch;
      any_own_ran = any_own_ran || has_run;
      if (has_run) continue;
      if (subject.sweep.empty()) throw Error(one.outcome, one.message);
      // In a sweep, a variant that cannot be built or launched is only a row that says so.
      own_refusal = std::exchange(one.outcome, ExitCode::unsupported);
    }
    options_.on_result(result);
  }
  if (own_refusal && !any_own_ran) throw Error(*own_refusal, "no variant of the kernel could run");
  rank_own_kernels(results);
  return results;
}

BenchResult Benchmark::measure(const BenchCase& subject, std::span<const Target> targets) {
  if (subject.refusal.empty()) check_preconditions(subject.request);
  std::optional<Job> shared;
  return measure_jobs(subject, targets, [&](std::size_t) -> Job& {
    return shared ? *shared : shared.emplace(job_to_time({subject.request}, subject));
  });
}

// Each device goes on from its own result, which stays in its memory; or from the reference's, if it has
// none.
std::vector<BenchResult> Benchmark::measure_chain(const BenchCase& subject, std::span<const Target> targets,
                                                  const Target& host) {
  std::vector<BenchResult> rows;
  std::vector<std::optional<Value>> carried(targets.size());
  std::vector<ChainBounds> bounds(targets.size(), ChainBounds(host));
  subject.chain->walk([&](ChainStep step) {
    const Operation& operation = step.request.operation;
    const std::string name =
        fmt::format("{}{}{}", subject.name, subject.name.empty() ? "" : ": ", subject.chain->name_of(step));
    BenchCase row{.name = name,
                  .sweep = subject.sweep,
                  .tolerance = step.share_of(subject.tolerance, !subject.chain_goldens.empty()),
                  .request = step.request,
                  .nodes = step.request.members.empty() ? std::vector{name} : step.request.members};
    if (step.is_last) row.expected = subject.chain->open_goldens(subject.chain_goldens, operation);
    std::deque<Job> jobs;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      // At a tie, an extent that depends on the data may differ from the first device's.
      const bool fits = carried[i] && carried[i]->info() == operation.inputs.front();
      step.before = fits ? carried[i] : carried.front();
      jobs.push_back(job_to_time(step, row));
      if (!subject.chain_goldens.empty()) bounds[i].add(step, jobs.back());
    }
    rows.push_back(measure_jobs(
        row, targets, [&](std::size_t i) -> Job& { return jobs[i]; }, carried));
    options_.on_result(rows.back());
    if (step.is_last) return std::vector<Value>();
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!carried[i]) carried[i] = execute(sessions_.on(host), jobs[i]).outputs.front();
    }
    return std::vector{carried.front().value()};
  });
  return rows;
}

BenchResult Benchmark::measure_jobs(const BenchCase& subject, std::span<const Target> targets,
                                    const JobFor& job_for, std::span<std::optional<Value>> results) {
  const Operation& operation = subject.request.operation;
  std::vector<DeviceRow> rows;
  for (const Target& target : targets) {
    // The reference has no buffers of its own to rotate.
    rows.push_back(
        {sessions_.on(target), {.device = target.info, .hot = options_.hot || target.device == nullptr}});
  }
  for (DeviceRow& row : rows) {
    row.attempt([&] {
      if (!subject.refusal.empty()) throw unsupported("{}", subject.refusal);
      // Finds what a device cannot do before any large input is made.
      planned_kernels(row.session.device(), operation);
      if (operation.own_kernel) row.result.kernels = {operation.own_kernel->name()};
      row.result.copy_gb_per_s = copy_gb_per_s(row.session);
      if (!find_operator(operation.name).matrix_product) return;
      const DType type = operation.inputs.front().dtype;
      row.result.gemm_type = type;
      row.result.gemm_gflop_per_s = gemm_gflop_per_s(row.session, type);
    });
  }

  if (std::ranges::any_of(rows, &Measurement::passed, &DeviceRow::result)) time_rows(rows, subject, job_for);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = rows[i].first_output;

  BenchResult result{subject};
  for (DeviceRow& row : rows) {
    Measurement& one = result.measurements.emplace_back(std::move(row.result));
    if (!one.passed()) {
      one.timing = {};
      one.baseline.reset();
    } else if (one.timing.median > 0) {
      one.gb_per_s = static_cast<double>(operation.bytes) / one.timing.median / 1e9;
      one.gflop_per_s = static_cast<double>(operation.flops) / one.timing.median / 1e9;
    }
  }
  return result;
}

void Benchmark::time_rows(std::span<DeviceRow> rows, const BenchCase& subject, const JobFor& job_for) const {
  const Operation& operation = subject.request.operation;
  options_.on_progress("inputs");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    DeviceRow& row = rows[i];
    row.attempt([&] {
      row.job = &job_for(i);
      options_.on_progress(fmt::format("checking {}", row.session.device().id));
      prepare(row);
    });
  }

  options_.on_progress("timing");
  std::vector<Subject> subjects;
  for (DeviceRow& row : rows) subjects.push_back(row.subject());
  const LoadMeter meter;
  const std::vector<Timing> timings = sample_in_turn(subjects, {});
  const double others_share = meter.others_share();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    DeviceRow& row = rows[i];
    row.attempt([&] {
      row.result.timing = row.with_load(timings[i], others_share);
      const std::int64_t cache_bytes = bytes_beyond_cache(row.session.device().features);
      row.result.fits_cache =
          !subject.nodes.empty() && operation.bytes < cache_bytes / row.result.buffer_sets;
      compare_with_baseline(row, operation, rows.size() == 1);
      // A race may spare the first run.
      Outcome outcome = row.execution->outcome();
      row.accept(row.job->check(outcome).result());
      row.result.verified_elements = row.job->reference().elements_checked();
      std::int64_t elements = 0;
      for (const Value& output : outcome.outputs) elements += output.info().elements();
      row.result.sampled = row.result.verified_elements < elements;
      if (!operation.own_kernel) row.first_output = outcome.outputs.front();
      // Its buffers make room for the second draw's.
      outcome = {};
      row.execution.reset();
      row.accept(check_second_draw(row.session, *row.job).result());
    });
  }
}

}  // namespace tensorop
