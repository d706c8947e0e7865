#include "harness/bench/measurement.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/cases/stored_problem.hpp"

namespace tensorop {

double Measurement::share_of_limit() const {
  if (copy_gb_per_s <= 0 || (gemm_type && gemm_gflop_per_s <= 0)) return 0;
  return std::max(ran_from_cache() ? 1 : share_of_copy(), share_of_gemm());
}

std::string MeasuredDevice::limits_text() const {
  std::vector<std::string> parts;
  if (copy_gb_per_s > 0) parts.push_back(fmt::format("copy {} GB/s", format_rate(copy_gb_per_s)));
  for (const auto& [type, rate] : gemm_gflop_per_s)
    parts.push_back(fmt::format("{} GEMM {} GFLOP/s", name_of(type), format_rate(rate)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

const Measurement* BenchResult::on(const DeviceInfo& device) const {
  const auto found =
      std::ranges::find(measurements, device.id, [](const Measurement& one) { return one.device.id; });
  return found == measurements.end() ? nullptr : &*found;
}

void rank_own_kernels(std::span<BenchResult> results) {
  using Key = std::pair<std::string, std::string>;
  std::map<Key, double> built_in;
  std::map<Key, Measurement*> fastest;
  for (BenchResult& result : results) {
    Operation operation = result.subject.request.operation;
    const bool is_own = std::exchange(operation.own_kernel, nullptr) != nullptr;
    for (Measurement& one : result.measurements) {
      if (!result.subject.api || !one.passed()) continue;
      const Key key{problem_key(operation), one.device.id};
      if (!is_own) {
        built_in[key] = one.timing.median;
        continue;
      }
      one.ratio = built_in[key] / one.timing.median;
      if (one.inconclusive) continue;
      Measurement*& best = fastest[key];
      if (best == nullptr || one.timing.median < best->timing.median) best = &one;
    }
  }
  for (const auto& [key, best] : fastest) best->fastest = true;
}

bool any_baseline_check(std::span<const BenchResult> results) {
  return any_measurement(results, [](const Measurement& one) { return one.baseline.has_value(); });
}

std::vector<MeasuredDevice> devices_in(std::span<const BenchResult> results) {
  std::vector<MeasuredDevice> devices;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      auto known = std::ranges::find(devices, one.device.id,
                                     [](const MeasuredDevice& device) { return device.info.id; });
      if (known == devices.end()) known = devices.insert(known, {one.device});
      known->copy_gb_per_s = std::max(known->copy_gb_per_s, one.copy_gb_per_s);
      if (one.gemm_type && one.gemm_gflop_per_s > 0)
        known->gemm_gflop_per_s[*one.gemm_type] = one.gemm_gflop_per_s;
    }
  }
  return devices;
}

ExitCode overall_outcome(std::span<const BenchResult> results) {
  ExitCode worst = ExitCode::ok;
  bool any_passed = false;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      any_passed = any_passed || one.passed();
      if (one.outcome != ExitCode::unsupported) worst = std::max(worst, one.outcome);
      const bool slower = one.baseline && one.baseline->verdict == Verdict::slower;
      if (slower || std::ranges::any_of(one.trials, &Trial::wrong))
        worst = std::max(worst, ExitCode::mismatch);
    }
  }
  return worst == ExitCode::ok && !any_passed ? ExitCode::unsupported : worst;
}

std::string format_rate(double rate) {
  return rate >= 100 ? fmt::format("{:.0f}", rate) : fmt::format("{:.3g}", rate);
}

}  // namespace tensorop
