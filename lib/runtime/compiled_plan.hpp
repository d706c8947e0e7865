#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/device.hpp"
#include "plan/plan.hpp"
#include "runtime/job.hpp"

namespace tensorop {

/// A plan with a program for each launch.
class CompiledPlan {
 public:
  using BufferFinder = std::function<Buffer&(ValueId)>;

  CompiledPlan(Device& device, Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<Program*>& programs() const { return programs_; }

  /// Launches everything, and waits.
  KernelTime run(const BufferFinder& buffer_in) { return launch(buffer_in, INT64_MAX); }

  /// Drivers finish compiling, and place buffers, at the first launch. One group of each keeps that out of
  /// the times.
  void warm_up(const BufferFinder& buffer_in) { launch(buffer_in, 1); }

 private:
  KernelTime launch(const BufferFinder& buffer_in, std::int64_t most_groups);

  Device* device_;
  Plan plan_;
  std::vector<Program*> programs_;
};

/// Chooses between what a device's timer said of some launches and what the host's clock saw.
KernelTime checked_time(std::optional<double> device_seconds, double host_seconds);

}  // namespace tensorop
