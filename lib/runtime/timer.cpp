#include "runtime/timer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

#include "plan/launch_builder.hpp"

namespace tensorop {

KernelTime& KernelTime::operator+=(const KernelTime& more) {
  seconds += more.seconds;
  host_seconds += more.host_seconds;
  other_seconds += more.other_seconds;
  if (more.timer == Timer::host) timer = Timer::host;
  queue_held = queue_held && more.queue_held;
  return *this;
}

KernelTime checked_time(std::optional<double> device_seconds, double host_seconds) {
  // No launch is this quick: a timer that says so is not measuring (llvmpipe's reports about 1 ns).
  constexpr double shortest_launch = 200e-9;
  // What submitting and waiting may add on the host's side.
  constexpr double longest_overhead = 5e-3;
  const bool believable = device_seconds && *device_seconds >= shortest_launch &&
                          *device_seconds <= 1.05 * host_seconds + 2e-6 &&
                          *device_seconds >= (host_seconds - longest_overhead) / 4;
  if (believable) return {*device_seconds, Timer::device, host_seconds};
  return {host_seconds, Timer::host, host_seconds};
}

Kernel hold_queue_kernel() {
  LaunchBuilder launch("hold_queue", LaunchSettings{.group = 1});
  launch.writes("sink", ValueId::output(0));
  launch.argument("rounds", 0);
  return launch.for_groups(1).kernel;
}

void LaunchTimer::launch_hold(double rounds) {
  hold_->launch(std::array{sink_.get()}, {static_cast<std::int32_t>(rounds), 0, 0, 0}, {0, 1});
}

void LaunchTimer::calibrate() {
  constexpr double trial_rounds = 16384;
  if (!std::exchange(may_hold_, false)) return;
  hold_ = &device_.program(hold_queue_kernel());
  sink_ = device_.allocate(vector_bytes);
  time(1, false, [&] { launch_hold(1); });
  const KernelTime trial = time(1, false, [&] { launch_hold(trial_rounds); });
  // The host's clock would count the hold too.
  if (trial.timer == Timer::device) seconds_a_round_ = trial.seconds / trial_rounds;
}

KernelTime LaunchTimer::time(std::size_t launches, bool hold, const std::function<void()>& submit) {
  // Beyond the last submission's time, for a driver that leaves part of it to a flush or another thread.
  constexpr double margin = 40e-6;
  constexpr double margin_a_launch = 10e-6;
  constexpr double longest_hold = 20e-3;
  const auto count = static_cast<double>(launches);
  const double held =
      hold && launches > 0 && seconds_a_round_ > 0
          ? std::min(margin + count * (margin_a_launch + 2 * seconds_a_submission_), longest_hold)
          : 0;
  const Stopwatch watch;
  if (held > 0) launch_hold(held / seconds_a_round_);
  device_.start_timer(launches);
  launches_ += static_cast<std::int64_t>(launches);
  try {
    submit();
  } catch (const Error&) {
    // The timer's query must end, and so must the launches that have the caller's buffers.
    device_.finish();
    throw;
  }
  if (held > 0) seconds_a_submission_ = watch.seconds() / (count + 1);
  const std::optional<double> seconds = device_.finish();
  KernelTime time = checked_time(seconds, watch.seconds());
  time.queue_held = held > 0;
  time.other_seconds = std::min(held, time.host_seconds - (time.timer == Timer::device ? time.seconds : 0));
  time.host_seconds -= time.other_seconds;
  if (time.timer == Timer::host) time.seconds = time.host_seconds;
  return time;
}

}  // namespace tensorop
