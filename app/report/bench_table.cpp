// bench's reports for people.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "backend/device_label.hpp"
#include "report/bench_report.hpp"
#include "report/node_report.hpp"
#include "report/table.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

using Cells = std::vector<std::string>;

constexpr double high_noise = 0.05;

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

std::vector<const Measurement*> passed_on(std::span<const BenchResult> results, const DeviceInfo& device) {
  std::vector<const Measurement*> passed;
  for (const BenchResult& result : results) {
    const Measurement* one = result.on(device);
    if (one != nullptr && one->passed()) passed.push_back(one);
  }
  return passed;
}

Cells mean_cells(const std::vector<const Measurement*>& passed) {
  double sum_of_logs = 0;
  int count = 0;
  for (const Measurement* one : passed) {
    if (one->share_of_limit() <= 0) continue;
    sum_of_logs += std::log(one->share_of_limit());
    ++count;
  }
  if (count == 0) return {};
  return {"", "", "", fmt::format("{:.0f}%", 100 * std::exp(sum_of_logs / count))};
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

Cells bold_cells(const Console& console, Cells cells) {
  for (std::string& cell : cells) cell = console.styled(Style::bold, cell);
  return cells;
}

std::string layers_table(const Console& console, const Profile& profile) {
  const bool with_baseline = std::ranges::any_of(
      profile.rows, [](const Profile::Row& row) { return row.measurement->baseline.has_value(); });
  Cells headings{"share", "nodes", "first node", "problem", "time", "noise", "rate", "of limit", "kernel"};
  if (with_baseline) headings.insert(headings.end() - 1, "baseline");
  TextTable table("rrllrrrr");
  table.add(bold_cells(console, headings));
  for (const auto& [subject, one, seconds] : profile.rows) {
    const Operation& operation = subject->request.operation;
    Cells row{one->passed() ? fmt::format("{:.1f}%", 100 * profile.share(seconds)) : "",
              std::to_string(subject->count), name_ending(subject->name, 36),
              printable(operation.name + " " + shapes_text(operation), 44)};
    std::ranges::move(measurement_cells(console, *one, with_baseline), std::back_inserter(row));
    table.add(row);
  }
  return table.text();
}

std::string operators_table(const Console& console, const Profile& profile) {
  TextTable table("rrlrr");
  table.add(bold_cells(console, {"share", "nodes", "operator", "time", "of limit"}));
  for (const Profile::Operator& op : profile.operators) {
    table.add(
        {fmt::format("{:.1f}%", 100 * profile.share(op.seconds)), std::to_string(op.count), op.name,
         format_seconds(op.seconds),
         op.seconds_at_limit > 0 ? fmt::format("{:.0f}%", 100 * op.seconds_at_limit / op.seconds) : ""});
  }
  return table.text();
}

std::string latency_text(const Console& console, const Latency& latency) {
  return fmt::format(
      "{} for a whole pass of {} {}{}, by the {}'s timer; {} by the wall clock, after {} to prepare\n",
      console.styled(Style::bold, format_seconds(latency.timing.median)), latency.launches,
      latency.launches == 1 ? "launch" : "launches",
      latency.segments > 1 ? " in " + counted(latency.segments, "segment") : "",
      name_of(latency.timing.timer), format_seconds(latency.wall), format_seconds(latency.prepare));
}

}  // namespace

std::string profile_table(const Console& console, std::span<const Profile> profiles, std::size_t host_nodes) {
  std::string text;
  for (const Profile& profile : profiles) {
    std::vector<const Measurement*> passed;
    for (const Profile::Row& row : profile.rows) {
      if (row.measurement->passed()) passed.push_back(row.measurement);
    }
    text += fmt::format("{}{}\n{}\n{}\n{} in kernels, from {}", text.empty() ? "" : "\n",
                        device_line(profile.device, passed), layers_table(console, profile),
                        operators_table(console, profile),
                        console.styled(Style::bold, format_seconds(profile.seconds)),
                        counted(std::ssize(passed), "distinct problem"));
    if (host_nodes > 0)
      text += fmt::format("; {} on the host", counted(static_cast<std::int64_t>(host_nodes), "node"));
    if (profile.untimed > 0)
      text += fmt::format("; {} failed or unsupported, and left out", counted(profile.untimed, "node"));
    text += "\n";
    if (profile.latency) text += latency_text(console, *profile.latency);
  }
  return text;
}

std::string bench_table(const Console& console, std::span<const BenchResult> results) {
  const std::vector<MeasuredDevice> devices = devices_in(results);
  const bool with_baseline = any_baseline_check(results);
  const bool with_products =
      any_measurement(results, [](const Measurement& one) { return one.gemm_type.has_value(); });
  Cells headings{"time", "noise", "rate", with_products ? "of limit" : "of copy", "kernel"};
  if (with_baseline) headings.insert(headings.end() - 1, "baseline");

  std::string text;
  std::string alignment = "l";
  for (const MeasuredDevice& device : devices) {
    text += device_line(device, passed_on(results, device.info));
    alignment += with_baseline ? "rrrrll" : "rrrrl";
  }
  TextTable table(alignment);
  const auto add_row = [&](const std::string& name, const auto& cells_for) {
    Cells row{name};
    for (const MeasuredDevice& device : devices) {
      Cells cells = cells_for(device.info);
      cells.resize(headings.size());
      row.insert(row.end(), cells.begin(), cells.end());
    }
    table.add(row);
  };
  add_row(console.styled(Style::bold, "case"), [&](const DeviceInfo& device) {
    Cells cells = headings;
    if (devices.size() > 1) cells[0] = device.id + " time";
    for (std::string& cell : cells) cell = console.styled(Style::bold, cell);
    return cells;
  });
  for (const BenchResult& result : results) {
    add_row(printable(result.subject.name, 200), [&](const DeviceInfo& device) {
      const Measurement* one = result.on(device);
      return one == nullptr ? Cells() : measurement_cells(console, *one, with_baseline);
    });
  }
  const auto own_rows = std::ranges::count_if(results, [](const BenchResult& result) {
    return result.subject.request.operation.own_kernel != nullptr;
  });
  // A mean over rivals says nothing.
  if (results.size() > 1 && own_rows == 0) {
    add_row("geometric mean",
            [&](const DeviceInfo& device) { return mean_cells(passed_on(results, device)); });
  }
  text += "\n" + table.text();
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      if (one.fastest && own_rows > 1 && !result.subject.sweep.empty())
        text += fmt::format("fastest on {}: {}{}\n", one.device.id,
                            console.styled(Style::bold, printable(result.subject.name, 200)),
                            one.timing.noise > high_noise ? ", but its time is noisy" : "");
    }
  }
  return text;
}

std::string candidates_table(const Console& console, std::span<const BenchResult> results) {
  std::string text;
  for (const BenchResult& result : results) {
    for (const Measurement& one : result.measurements) {
      if (one.trials.empty()) continue;
      std::vector<Trial> trials = one.trials;
      std::ranges::stable_sort(trials, {}, [](const Trial& trial) {
        return std::pair(!trial.fault.empty(), trial.timing.median);
      });
      TextTable table("rrl");
      for (const Trial& trial : trials) {
        const std::string name =
            trial.candidate + (trial.candidate == one.trials.front().candidate ? " (default)" : "");
        if (trial.fault.empty()) {
          table.add(
              {format_seconds(trial.timing.median), fmt::format("{:.1f}%", 100 * trial.timing.noise), name});
        } else {
          table.add({console.styled(Style::bad, trial.wrong ? "wrong" : "refused"), "", name,
                     trial.fault.substr(0, trial.fault.find('\n'))});
        }
      }
      text +=
          fmt::format("{} on {}\n{}\n", printable(result.subject.name, 200), one.device.id, table.text(2));
    }
  }
  return text;
}

}  // namespace tensorop
