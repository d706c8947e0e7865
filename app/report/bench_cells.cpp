#include "report/bench_cells.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "backend/device_label.hpp"
#include "harness/bench/baseline.hpp"

namespace tensorop {
namespace {

std::string rate_cell(const Measurement& one) {
  // Without a measured limit: beyond about this many operations a byte, it is arithmetic and not memory.
  constexpr double high_intensity = 16;
  const bool compute_bound = one.share_of_gemm() > 0 ? one.share_of_gemm() > one.share_of_copy()
                                                     : one.gflop_per_s > high_intensity * one.gb_per_s;
  if (compute_bound) return format_rate(one.gflop_per_s) + " GFLOP/s";
  return format_rate(one.gb_per_s) + " GB/s";
}

std::string share_cell(const Measurement& one) {
  if (one.ran_from_cache()) return "in cache";
  return one.share_of_limit() > 0 ? fmt::format("{:.0f}%", 100 * one.share_of_limit()) : "";
}

std::string verdict_cell(const Console& console, const Measurement& one) {
  if (!one.baseline) return "not in it";
  const Verdict verdict = one.baseline->verdict;
  Style style = verdict == Verdict::too_noisy ? Style::warning : Style::plain;
  if (verdict == Verdict::slower) style = Style::bad;
  if (verdict == Verdict::faster) style = Style::good;
  const double change = one.timing.median / one.baseline->before.timing.median - 1;
  return console.styled(style, fmt::format("{} {:+.1f}%", name_of(verdict), 100 * change));
}

std::string kernel_cell(const Measurement& one) {
  if (one.ratio > 0) return fmt::format("{}, {:.3g}x the built-in's speed", one.kernels.front(), one.ratio);
  if (one.chosen == Chosen::by_default) return fmt::format("{}", fmt::join(one.kernels, " + "));
  return fmt::format("{} ({})", one.candidate, one.chosen == Chosen::by_user ? "forced" : "tuned");
}

}  // namespace

Cells measurement_cells(const Console& console, const Measurement& one, bool with_baseline) {
  if (!one.passed()) {
    return {console.styled(one.outcome == ExitCode::unsupported ? Style::warning : Style::bad, one.status())};
  }
  Cells cells{format_seconds(one.timing.median),
              console.styled(one.timing.noise > high_noise ? Style::warning : Style::plain,
                             fmt::format("{:.1f}%", 100 * one.timing.noise)),
              rate_cell(one), share_cell(one)};
  if (with_baseline) cells.push_back(verdict_cell(console, one));
  cells.push_back(kernel_cell(one) +
                  (one.inconclusive ? ", " + console.styled(Style::warning, one.status()) : ""));
  return cells;
}

std::string device_line(const MeasuredDevice& device, const std::vector<const Measurement*>& passed) {
  std::string line = device_label(device.info);
  if (passed.empty()) return line + "\n";
  const auto by_host =
      std::ranges::count(passed, Timer::host, [](const Measurement* one) { return one->timing.timer; });
  std::string timer = by_host == 0 ? "device timer" : "host timer";
  if (by_host > 0 && by_host < std::ssize(passed))
    timer += fmt::format(" in {} of {} cases", by_host, passed.size());
  const std::string limits = device.limits_text();
  const auto sampled = std::ranges::count(passed, true, &Measurement::sampled);
  return fmt::format(
      "{}: {}{}{}{}{}\n", line, limits, limits.empty() ? "" : ", ", timer,
      passed.front()->hot ? ", hot caches" : "",
      sampled > 0 ? fmt::format("; {} checked on a sample of the output", counted(sampled, "row")) : "");
}

}  // namespace tensorop
