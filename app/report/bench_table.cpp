// bench's reports for people.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/bench_cells.hpp"
#include "report/bench_report.hpp"
#include "report/table.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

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

}  // namespace

std::string bench_table(const Console& console, std::span<const BenchResult> results) {
  const std::vector<MeasuredDevice> devices = devices_in(results);
  const bool with_baseline = any_baseline_check(results);
  const bool with_products =
      any_measurement(results, [](const Measurement& one) { return one.gemm_type.has_value(); });
  Cells headings{"time", "noise", "rate", with_products ? "of limit" : "of copy", "kernel"};
  if (with_baseline) headings.insert(headings.end() - 1, "baseline");

  std::string text;
  std::string alignment = "s";
  for (const MeasuredDevice& device : devices) {
    text += device_line(device, passed_on(results, device.info));
    alignment += with_baseline ? "rrrrle" : "rrrre";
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
  text += "\n" + table.text_for(console);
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
