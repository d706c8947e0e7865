#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/bench/baseline.hpp"
#include "harness/bench/bench_case.hpp"
#include "harness/bench/tuner.hpp"
#include "harness/cases/case_result.hpp"
#include "tensor/error.hpp"

namespace tensorop {

struct BaselineCheck {
  Baseline::Entry before;
  Verdict verdict = Verdict::same;
};

/// One case on one device.
struct Measurement {
  DeviceInfo device;
  ExitCode outcome = ExitCode::ok;
  bool inconclusive = false;  ///< Whether it was timed although its check showed nothing.
  std::string message;
  std::vector<std::string> kernels;
  std::string candidate;
  Chosen chosen = Chosen::by_default;
  std::vector<Trial> trials;
  Timing timing;  ///< Has samples only where the result was verified.
  std::int64_t verified_elements = 0;
  bool sampled = false;  ///< Whether those were fewer than all.
  bool hot = false;
  int buffer_sets = 1;
  /// Whether it is a layer whose sets are too small to push each other out of the cache. A profile adds up
  /// its layers' shares of the limit, so one such would distort its operator's.
  bool fits_cache = false;
  double gb_per_s = 0;
  double gflop_per_s = 0;
  double copy_gb_per_s = 0;  ///< 0 where it could not be measured.
  /// For a product or a convolution, its type, and the device's rate on large products of that type or 0.
  std::optional<DType> gemm_type;
  double gemm_gflop_per_s = 0;
  std::optional<BaselineCheck> baseline;
  /// For a user's kernel: the built-in one's time over its own, or 0; and whether no right variant is
  /// quicker.
  double ratio = 0;
  bool fastest = false;

  [[nodiscard]] bool passed() const { return outcome == ExitCode::ok; }
  [[nodiscard]] std::string_view status() const {
    return name_of(passed() && inconclusive ? CaseStatus::inconclusive : status_for(outcome));
  }
  [[nodiscard]] double share_of_copy() const { return copy_gb_per_s > 0 ? gb_per_s / copy_gb_per_s : 0; }
  [[nodiscard]] double share_of_gemm() const {
    return gemm_gflop_per_s > 0 ? gflop_per_s / gemm_gflop_per_s : 0;
  }
  /// Whether the cache let it pass the copy rate, which is then no limit.
  [[nodiscard]] bool ran_from_cache() const { return fits_cache && share_of_copy() > 1; }
  /// The share of the nearer limit; 0 where one that applies could not be measured. The cache takes it to 1
  /// at most.
  [[nodiscard]] double share_of_limit() const;
};

struct BenchResult {
  BenchCase subject;
  std::vector<Measurement> measurements;

  /// Null where the case did not run there.
  [[nodiscard]] const Measurement* on(const DeviceInfo& device) const;
};

template <typename Predicate>
bool any_measurement(std::span<const BenchResult> results, const Predicate& holds) {
  return std::ranges::any_of(
      results, [&](const BenchResult& result) { return std::ranges::any_of(result.measurements, holds); });
}

/// Sets `ratio` and `fastest`.
void rank_own_kernels(std::span<BenchResult> results);

bool any_baseline_check(std::span<const BenchResult> results);

struct MeasuredDevice {
  DeviceInfo info;
  double copy_gb_per_s = 0;
  std::map<DType, double> gemm_gflop_per_s;

  /// "copy 3000 GB/s, f16 GEMM 750000 GFLOP/s"; empty where nothing was measured.
  [[nodiscard]] std::string limits_text() const;
};

/// The devices that results came from, in the order in which they first appear.
std::vector<MeasuredDevice> devices_in(std::span<const BenchResult> results);

/// What the process ends with. Unsupported rows matter only where nothing else was measured.
ExitCode overall_outcome(std::span<const BenchResult> results);

/// Three digits, or a whole number from 100 on.
std::string format_rate(double rate);

}  // namespace tensorop
