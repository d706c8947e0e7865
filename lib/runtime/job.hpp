#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ops/operation.hpp"
#include "runtime/devices.hpp"

namespace tensorop {

struct JobOptions {
  /// One of `tuning_candidates`. Empty, or one that does not apply to this job, means the default.
  std::string tuning;
  /// Surrounds each output with known bytes, and fails the download if a kernel changed them.
  /// The outputs start out filled with the same bytes, so an element left unwritten shows.
  bool guard_outputs = false;
  /// Sets of device buffers that successive runs take in turn, so that none finds its data in cache.
  int buffer_sets = 1;
};

/// The kernels that a job would launch, without compiling anything. Throws `unsupported` as Job would.
/// `inputs` is as for Operation::lower.
std::vector<std::string> planned_kernels(const DeviceInfo& device, const Operation& operation,
                                         std::span<const Tensor> inputs, const std::string& tuning = "");

/// Every way to run the job, as text such as "window_patch columns=4 group=128 rows=2". The default is first.
/// Empty for the reference, and where there is nothing to launch or the job runs in windows.
std::vector<std::string> tuning_candidates(const DeviceInfo& device, const Operation& operation,
                                           std::span<const Tensor> inputs);

enum class Timer { device, host };

struct KernelTime {
  double seconds = 0;  ///< By the device's timer where the host's clock bears it out, else by the host's.
  Timer timer = Timer::host;
  double host_seconds = 0;   ///< From the first launch until the last has ended.
  double other_seconds = 0;  ///< What a run in windows also took, to move its data.
};

/// Seconds spent outside the kernels.
struct JobPhases {
  double setup = 0;  ///< Starting the context, and planning.
  double compile = 0;
  double upload = 0;
  double download = 0;
  double load = 0;  ///< Reading, or waiting for other threads to.
  double save = 0;
  /// What other threads spent on reading and writing, added up. It overlaps the phases above.
  double background_load = 0;
  double background_save = 0;

  JobPhases& operator+=(const JobPhases& more);
};

/// An operation made ready on a target: planned, compiled, and with its inputs uploaded.
/// One that is too large for the device runs in windows, with its tensors on the host.
/// Call Operation::check_values first. Throws `unsupported` where the target cannot do it.
class Job {
 public:
  Job(const Target& target, const Operation& operation, std::span<const Tensor> inputs,
      const JobOptions& options = {});
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  ~Job();

  /// Plans and compiles again for another of `tuning_candidates`. The inputs stay on the device, and the
  /// outputs are overwritten so that the last candidate's result cannot pass for this one's.
  void retune(const std::string& tuning);

  /// Computes the outputs, and waits. Can be repeated. With windows, the time is the sum of theirs.
  KernelTime run();

  /// One output of the latest run, whole or in part.
  Tensor download(int output);
  Tensor download(int output, Range range);

  [[nodiscard]] const std::vector<std::string>& kernels() const;
  /// The candidate in use; empty where there are none.
  [[nodiscard]] const std::string& tuning() const;
  [[nodiscard]] const JobPhases& phases() const;

  class Engine;

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace tensorop
