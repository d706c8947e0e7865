#include "harness/bench/gate.hpp"

#include <fmt/ranges.h>

#include "tensor/text.hpp"

namespace tensorop {

std::vector<std::string> gaps_in_gate(const Baseline& baseline, std::span<const BenchResult> results) {
  const auto row = [](const std::string& name, const std::string& device) {
    return printable(name, 200) + (device.empty() ? "" : " on " + printable(device));
  };
  std::vector<std::string> noisy;
  std::vector<std::string> stopped;
  std::vector<std::string> added;
  std::vector<Baseline::Entry> found;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      const std::string label = row(result.subject.name, one.device.id);
      const auto before =
          result.subject.refusal.empty()
              ? baseline.find(result.subject.request.operation, one.device, result.measurements.size() == 1)
              : std::nullopt;
      if (before) found.push_back(*before);
      if (before && !one.passed()) stopped.push_back(label);
      if (!before && one.passed()) added.push_back(label);
      if (one.baseline && one.baseline->verdict == Verdict::too_noisy) noisy.push_back(label);
    }
  }
  std::vector<std::string> vanished;
  for (const Baseline::Entry& entry : baseline.others_than(found))
    vanished.push_back(row(entry.name, entry.device_id));

  std::vector<std::string> gaps;
  const auto say = [&](std::string_view what, std::span<const std::string> rows) {
    if (rows.empty()) return;
    const std::size_t shown = std::min<std::size_t>(rows.size(), 20);
    gaps.push_back(fmt::format("{}: {}{}", what, fmt::join(rows.first(shown), ", "),
                               shown < rows.size() ? fmt::format(" and {} more", rows.size() - shown) : ""));
  };
  say("too noisy to judge", noisy);
  say("timed in the baseline, but no longer runs", stopped);
  say("in the baseline, but not in this run", vanished);
  say("in this run, but not in the baseline", added);
  return gaps;
}

}  // namespace tensorop
