#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "backend/device.hpp"

namespace tensorop {

enum class Timer { device, host };

struct KernelTime {
  double seconds = 0;  ///< By the device's timer where the host's clock bears it out, else by the host's.
  Timer timer = Timer::host;
  double host_seconds = 0;   ///< From the first launch until the last has ended.
  double other_seconds = 0;  ///< What the run also took: holding the queue, and moving shards.
  bool queue_held = false;   ///< Whether the launches were all submitted before the first could start.

  KernelTime& operator+=(const KernelTime& more);
};

/// Chooses between what a device's timer said of some launches and what the host's clock saw.
KernelTime checked_time(std::optional<double> device_seconds, double host_seconds);

/// The kernel that keeps a queue busy.
Kernel hold_queue_kernel();

/// Times launches. On an idle queue a GPU's timer also counts the host's submitting, several times as long as
/// a small kernel takes; so they are queued behind a kernel that outlasts it.
class LaunchTimer {
 public:
  LaunchTimer(Device& device, bool gpu) : device_(device), may_hold_(gpu) {}

  /// Builds the holding kernel and measures its speed. Cheap after the first time.
  void calibrate();

  /// Waits for the `launches` that `submit` queues. Holds the queue if asked, once calibrated.
  KernelTime time(std::size_t launches, bool hold, const std::function<void()>& submit);

  /// All that were timed so far.
  [[nodiscard]] std::int64_t launches() const { return launches_; }

 private:
  void launch_hold(double rounds);

  Device& device_;
  bool may_hold_;
  Program* hold_ = nullptr;
  std::unique_ptr<Buffer> sink_;
  std::int64_t launches_ = 0;
  double seconds_a_round_ = 0;  // 0 where the queue is not held.
  double seconds_a_submission_ = 0;
};

}  // namespace tensorop
