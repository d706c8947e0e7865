#include "harness/bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "harness/bench/copy_rate.hpp"
#include "harness/bench/gemm_rate.hpp"
#include "harness/bench/load_meter.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/execute/second_draw.hpp"
#include "ops/registry.hpp"

namespace tensorop {

/// One device's part in a case.
struct Benchmark::Lane {
  Session& session;
  Measurement result;
  std::optional<Executable> executable;

  /// Does `step` unless the lane has failed, and records its failure.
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

  void verify(Check& check) {
    accept(with_strays(executable->strays(), check.all_against_reference(executable->outputs())));
  }

  void verify_goldens(Check& check, std::span<const Tensor> goldens) {
    std::vector<Comparison> comparisons;
    for (int output = 0; output < std::ssize(goldens); ++output)
      comparisons.push_back(check.against_golden(output, executable->outputs().at(output), goldens[output]));
    accept(result_of(comparisons, "the golden"));
  }

  [[nodiscard]] Subject subject() {
    const auto run = [this] {
      KernelTime time;
      attempt([&] { time = executable->run(); });
      return time;
    };
    return {run, result.buffer_sets, clock_warm_up(session.device())};
  }

  [[nodiscard]] Timing with_load(Timing timing, double others_share) const {
    if (!session.device().gpu()) timing.other_load = others_share;
    return timing;
  }
};

/// What all devices share in a case.
struct Benchmark::Work {
  const Operation& operation;
  std::vector<Tensor> inputs;
  Check check;
  std::vector<Tensor> goldens;
};

namespace {

constexpr std::int64_t mebibyte = 1 << 20;

std::int64_t bytes_beyond_cache(const Limits& limits) {
  return (limits.gpu ? 256 : 128) * mebibyte;
}

}  // namespace

int buffer_sets_for(const Operation& operation, const Limits& limits) {
  constexpr std::int64_t most_sets = 1024;
  const std::int64_t beyond_cache = bytes_beyond_cache(limits);
  const std::int64_t affordable = limits.memory_bytes > 0 ? limits.memory_bytes / 4 : 512 * mebibyte;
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

void Benchmark::tune(Lane& lane, Work& work) const {
  const DeviceInfo& device = lane.session.device();
  const std::vector<std::string> candidates = tuning_candidates(device, work.operation);
  if (candidates.empty()) return;
  Search found = search(candidates, [&](const std::string& candidate, Budget budget) {
    options_.on_progress(fmt::format("{} {}", device.id, candidate));
    budget.warm_up = std::max(budget.warm_up, clock_warm_up(device));
    return try_candidate(*lane.executable, work.check, lane.result.buffer_sets, candidate, budget);
  });
  lane.result.trials = std::move(found.trials);
  // Without a winner, running the default once more gives the row its error.
  lane.executable->retune(found.winner);
  if (found.winner.empty()) return;
  lane.result.chosen = Chosen::by_search;
  if (!options_.keep_winners) return;
  try {
    options_.store.store(device, work.operation, found.winner);
  } catch (const Error& error) {
    throw system_failure("the winner, '{}', was not stored: {}", found.winner, error.what());
  }
}

void Benchmark::prepare(Lane& lane, Work& work) const {
  const DeviceInfo& device = lane.session.device();
  Measurement& result = lane.result;
  if (!result.hot) result.buffer_sets = buffer_sets_for(work.operation, device.limits);

  const bool built_in = !work.operation.own_kernel;
  const bool forced = built_in && !options_.candidate.empty() && options_.candidate != "default";
  std::string tuning = forced ? options_.candidate : "";
  if (options_.candidate.empty() && !options_.tune) tuning = options_.store.find(device, work.operation);
  // A case's time must not depend on the cases before it.
  lane.session.release_idle_buffers();
  lane.executable = lane.session.prepare(
      work.operation, values_of(work.inputs),
      {.candidate = tuning, .forced = forced, .guard_outputs = true, .buffer_sets = result.buffer_sets});
  if (lane.executable->has_wanted_candidate()) result.chosen = forced ? Chosen::by_user : Chosen::from_store;
  if (options_.tune && built_in) tune(lane, work);

  lane.executable->run();
  result.kernels = lane.executable->kernels();
  result.tuning = lane.executable->candidate();
  lane.verify(work.check);
  lane.verify_goldens(work.check, work.goldens);
}

void Benchmark::compare_with_baseline(Lane& lane, const Operation& operation, bool only_device) const {
  constexpr int second_chances = 4;
  if (!options_.baseline) return;
  const auto before = options_.baseline->find(operation, lane.session.device(), only_device);
  if (!before) return;
  Timing& now = lane.result.timing;
  // A passing disturbance slows one timing; slower code slows them all.
  for (int i = 1; i <= second_chances && judge(before->timing, now, options_.max_slowdown) == Verdict::slower;
       ++i) {
    options_.on_progress(fmt::format("{} seems slower; timing it again", lane.session.device().id));
    std::this_thread::sleep_for(std::chrono::milliseconds(100 * i));
    const LoadMeter meter;
    const Timing again = sample(lane.subject(), {});
    if (again.median < now.median) now = lane.with_load(again, meter.others_share());
  }
  lane.result.baseline = BaselineCheck{*before, judge(before->timing, now, options_.max_slowdown)};
}

BenchResult Benchmark::measure(const BenchCase& subject, std::span<const Target> targets) {
  const Operation& operation = subject.request.operation;
  std::vector<Lane> lanes;
  for (const Target& target : targets) {
    // The reference has no buffers of its own to rotate.
    lanes.push_back(
        {sessions_.on(target), {.device = target.info, .hot = options_.hot || target.device == nullptr}});
  }
  if (subject.refusal.empty()) check_preconditions(subject.request);
  for (Lane& lane : lanes) {
    lane.attempt([&] {
      if (!subject.refusal.empty()) throw unsupported("{}", subject.refusal);
      // Finds what a device cannot do before any large input is made.
      planned_kernels(lane.session.device(), operation);
      if (operation.own_kernel) lane.result.kernels = {operation.own_kernel->name()};
      lane.result.copy_gb_per_s = copy_gb_per_s(lane.session);
      if (!find_operator(operation.name).matrix_product) return;
      const DType type = operation.inputs.front().dtype;
      lane.result.gemm_type = type;
      lane.result.gemm_gflop_per_s = gemm_gflop_per_s(lane.session, type);
    });
  }

  if (std::ranges::any_of(lanes, &Measurement::passed, &Lane::result)) time_lanes(lanes, subject);

  BenchResult result{subject};
  for (Lane& lane : lanes) {
    Measurement& one = result.measurements.emplace_back(std::move(lane.result));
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

void Benchmark::time_lanes(std::span<Lane> lanes, const BenchCase& subject) const {
  const Operation& operation = subject.request.operation;
  options_.on_progress("inputs");
  // A sample suits only the built-in kernels, which the tests check whole.
  const CheckOptions options{.stated = subject.tolerance, .sampled = !operation.own_kernel};
  std::optional<Work> work;
  for (Lane& lane : lanes) {
    lane.attempt([&] {
      if (!work) {
        const std::vector<Tensor> inputs = load_inputs(subject.request);
        std::vector<Tensor> goldens;
        for (const TensorSource& source : subject.expected) goldens.push_back(source.load());
        work.emplace(Work{operation, inputs, Check(operation, values_of(inputs), options), goldens});
      }
      options_.on_progress(fmt::format("checking {}", lane.session.device().id));
      prepare(lane, *work);
    });
  }
  if (!work) return;

  options_.on_progress("timing");
  std::vector<Subject> subjects;
  for (Lane& lane : lanes) subjects.push_back(lane.subject());
  const LoadMeter meter;
  const std::vector<Timing> timings = sample_in_turn(subjects, {});
  const double others_share = meter.others_share();
  Check& check = work->check;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    Lane& lane = lanes[i];
    lane.attempt([&] {
      lane.result.timing = lane.with_load(timings[i], others_share);
      const std::int64_t cache_bytes = bytes_beyond_cache(lane.session.device().limits);
      lane.result.fits_cache =
          !subject.nodes.empty() && operation.bytes < cache_bytes / lane.result.buffer_sets;
      compare_with_baseline(lane, operation, lanes.size() == 1);
      // A race may spare the first run.
      lane.verify(check);
      lane.result.verified_elements = check.elements_checked();
      std::int64_t elements = 0;
      for (const Value& output : lane.executable->outputs()) elements += output.info().elements();
      lane.result.sampled = lane.result.verified_elements < elements;
      // Its buffers make room for the second draw's.
      lane.executable.reset();
      lane.accept(check_second_draw(lane.session, subject.request, options).result());
    });
  }
}

}  // namespace tensorop
