#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/bench/measurement.hpp"
#include "runtime/session.hpp"

namespace tensorop {

struct BenchOptions {
  bool hot = false;  ///< Whether every run uses the same buffers.
  bool tune = false;
  bool keep_winners = true;
  KernelSelection kernels;  ///< Its store also takes the winners.
  std::optional<Baseline> baseline;
  double max_slowdown = 0.05;
  /// Hears of a case before it is timed, and of each row after.
  std::function<void(std::size_t index)> on_case = [](std::size_t) {};
  std::function<void(const BenchResult&)> on_result = [](const BenchResult&) {};
  std::function<void(std::string_view)> on_progress = [](std::string_view) {};
  std::function<void(std::string_view)> on_note = [](std::string_view) {};
};

/// How many sets of buffers the runs must take in turn to outlast a device's caches, as far as memory allows.
int buffer_sets_for(const Operation& operation, const Features& features);

/// Verifies and times cases, and remembers each device's copy and GEMM rates.
class Benchmark {
 public:
  explicit Benchmark(BenchOptions options)
      : options_(std::move(options)), sessions_({.on_note = options_.on_note}) {}

  /// A row for each case, or for each step of a chain. A device's failure ends up in its measurement, and
  /// does not stop the others; but it throws if a user's kernel cannot run at all.
  std::vector<BenchResult> measure_all(std::span<const BenchCase> cases, const DeviceChoice& devices);
  /// One case that is no chain.
  BenchResult measure(const BenchCase& subject, std::span<const Target> targets);

 private:
  struct DeviceRow;
  /// Gives a device its job, only when that is about to run.
  using JobFor = std::function<Job&(std::size_t device)>;

  std::vector<BenchResult> measure_chain(const BenchCase& subject, std::span<const Target> targets,
                                         const Target& host);
  /// `results` gets the first output of each device that passed.
  BenchResult measure_jobs(const BenchCase& subject, std::span<const Target> targets, const JobFor& job_for,
                           std::span<std::optional<Value>> results = {});
  double copy_gb_per_s(Session& session);
  double gemm_gflop_per_s(Session& session, DType type);
  void time_rows(std::span<DeviceRow> rows, const BenchCase& subject, const JobFor& job_for) const;
  void prepare(DeviceRow& row) const;
  void tune(DeviceRow& row) const;
  void compare_with_baseline(DeviceRow& row, const Operation& operation, bool only_device) const;

  BenchOptions options_;
  Sessions sessions_;
  std::map<std::string, double> copy_rates_;
  std::map<std::pair<std::string, DType>, double> gemm_rates_;
};

}  // namespace tensorop
