#include "harness/bench/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const double below = sorted[static_cast<std::size_t>(std::floor(position))];
  const double above = sorted[static_cast<std::size_t>(std::ceil(position))];
  return below + (above - below) * (position - std::floor(position));
}

/// What a run takes from a budget. Never nothing, so that a job with no work to do ends too.
double cost_of(const KernelTime& run) {
  return std::max(run.host_seconds + run.other_seconds, 1e-5);
}

void warm_up(const Subject& subject, const Budget& budget) {
  double spent = 0;
  const double least = std::max(budget.warm_up, subject.warm_up);
  for (int runs = 0; spent < least || (runs < subject.warm_up_runs && spent < budget.most); ++runs) {
    spent += cost_of(subject.run());
  }
}

struct Series {
  std::vector<KernelTime> runs;
  double spent = 0;

  [[nodiscard]] bool finished(const Budget& budget) const {
    constexpr std::size_t fewest_to_settle = 15;
    constexpr double wanted_error = 0.003;
    if (runs.size() < budget.fewest_samples || spent < budget.least) return false;
    if (spent >= budget.most) return true;
    // The standard error of a median is close to the interquartile range over the root of the count.
    return runs.size() >= fewest_to_settle &&
           summarize(runs).noise <= wanted_error * std::sqrt(static_cast<double>(runs.size()));
  }
};

}  // namespace

double clock_warm_up(const DeviceInfo& device) {
  return device.gpu() && device.api != Api::cl ? 0.25 : 0;
}

Timing summarize(std::span<const KernelTime> runs) {
  if (runs.empty()) return {};
  const bool by_device = 2 * std::ranges::count(runs, Timer::device, &KernelTime::timer) > std::ssize(runs);
  std::vector<double> times;
  for (const KernelTime& run : runs) {
    if (!by_device) {
      times.push_back(run.host_seconds);
    } else if (run.timer == Timer::device) {
      times.push_back(run.seconds);
    }
  }
  std::ranges::sort(times);
  const double median = quantile(times, 0.5);
  return {.median = median,
          .min = times.front(),
          .noise = median > 0 ? (quantile(times, 0.75) - quantile(times, 0.25)) / median : 0,
          .samples = static_cast<int>(times.size()),
          .timer = by_device ? Timer::device : Timer::host,
          .queue_held = std::ranges::all_of(runs, &KernelTime::queue_held)};
}

std::vector<Timing> sample_in_turn(std::span<const Subject> subjects, const Budget& budget) {
  // Long enough that switching between two drivers on one GPU touches few samples.
  constexpr double turn_seconds = 0.01;
  for (const Subject& subject : subjects) warm_up(subject, budget);

  std::vector<Series> all(subjects.size());
  for (bool sampled = true; sampled;) {
    sampled = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      Series& series = all[i];
      if (series.finished(budget)) continue;
      sampled = true;
      for (const double end = series.spent + turn_seconds; series.spent < end;) {
        series.runs.push_back(subjects[i].run());
        series.spent += cost_of(series.runs.back());
      }
    }
  }
  std::vector<Timing> timings;
  timings.reserve(all.size());
  for (const Series& series : all) timings.push_back(summarize(series.runs));
  return timings;
}

Timing sample(const Subject& subject, const Budget& budget) {
  return sample_in_turn({&subject, 1}, budget).front();
}

}  // namespace tensorop
