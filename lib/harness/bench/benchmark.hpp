#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/bench/measurement.hpp"
#include "harness/cases/tuning_store.hpp"
#include "runtime/session.hpp"

namespace tensorop {

struct BenchOptions {
  bool hot = false;  ///< Whether every run uses the same buffers.
  bool tune = false;
  bool keep_winners = true;
  std::string candidate;  ///< One of `tuning_candidates`, or "default", instead of what is stored.
  TuningStore store;
  std::optional<Baseline> baseline;
  double max_slowdown = 0.05;
  std::function<void(std::string_view)> on_progress = [](std::string_view) {};
  std::function<void(std::string_view)> on_note = [](std::string_view) {};
};

/// How many sets of buffers the runs must take in turn to outlast a device's caches, as far as memory allows.
int buffer_sets_for(const Operation& operation, const Limits& limits);

/// Verifies and times cases, and remembers each device's copy and GEMM rates.
class Benchmark {
 public:
  explicit Benchmark(BenchOptions options)
      : options_(std::move(options)), sessions_({.on_note = options_.on_note}) {}

  /// A device's failure ends up in its measurement, and does not stop the others.
  BenchResult measure(const BenchCase& subject, std::span<const Target> targets);

 private:
  struct Lane;
  struct Work;

  double copy_gb_per_s(Session& session);
  double gemm_gflop_per_s(Session& session, DType type);
  void time_lanes(std::span<Lane> lanes, const BenchCase& subject) const;
  void prepare(Lane& lane, Work& work) const;
  void tune(Lane& lane, Work& work) const;
  void compare_with_baseline(Lane& lane, const Operation& operation, bool only_device) const;

  BenchOptions options_;
  Sessions sessions_;
  std::map<std::string, double> copy_rates_;
  std::map<std::pair<std::string, DType>, double> gemm_rates_;
};

}  // namespace tensorop
