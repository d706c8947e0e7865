#include "runtime/compiled_plan.hpp"

#include <algorithm>

#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

CompiledPlan::CompiledPlan(Device& device, Plan plan) : device_(&device), plan_(std::move(plan)) {
  for (const Launch& one : plan_.launches) programs_.push_back(&device.program(one.kernel));
}

KernelTime CompiledPlan::launch(const BufferFinder& buffer_in, std::int64_t most_groups) {
  std::vector<std::vector<Buffer*>> buffers;
  for (const Launch& one : plan_.launches) {
    std::vector<Buffer*>& own = buffers.emplace_back();
    for (const ValueId& slot : one.buffers) own.push_back(&buffer_in(slot));
  }
  const Stopwatch watch;
  device_->start_timer();
  for (std::size_t i = 0; i < programs_.size(); ++i) {
    const Launch& one = plan_.launches[i];
    programs_[i]->launch(buffers[i], one.arguments, std::min(one.groups, most_groups));
  }
  const std::optional<double> seconds = device_->finish();
  return checked_time(seconds, watch.seconds());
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

}  // namespace tensorop
