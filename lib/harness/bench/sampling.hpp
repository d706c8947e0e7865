#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backend/device_info.hpp"
#include "runtime/timer.hpp"

namespace tensorop {

/// Times are in seconds.
struct Timing {
  double median = 0;
  double min = 0;
  double noise = 0;  ///< The interquartile range over the median.
  int samples = 0;
  Timer timer = Timer::host;
  double other_load = 0;  ///< For a device that is the host's processor, the share that other programs took.
  bool queue_held = false;
};

/// Uses the device's times where most runs have one, and otherwise the host's: never a mixture.
Timing summarize(std::span<const KernelTime> runs);

/// How long one subject is sampled, in the host's seconds.
struct Budget {
  double warm_up = 0.03;
  double least = 0.15;
  double most = 0.6;
  std::size_t fewest_samples = 5;  ///< However long they take.
};

/// Something to time.
struct Subject {
  std::function<KernelTime()> run;
  int warm_up_runs = 1;  ///< Enough to touch all its buffers once.
  double warm_up = 0;    ///< Seconds that it needs, whatever the budget.
};

/// Seconds of work that bring a device's clock back up. Under a graphics API it falls while the host compiles
/// or checks.
double clock_warm_up(const DeviceInfo& device);

/// Warms each subject up, then samples them in turn, so that a drift in the machine's speed meets all alike.
/// Each is sampled until its median has settled or its budget is spent.
std::vector<Timing> sample_in_turn(std::span<const Subject> subjects, const Budget& budget);

Timing sample(const Subject& subject, const Budget& budget);

}  // namespace tensorop
