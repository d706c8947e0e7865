#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "runtime/device_tensor.hpp"
#include "runtime/probes.hpp"
#include "runtime/timer.hpp"
#include "tensor/error.hpp"

namespace tensorop {

/// The buffers of one run of a plan. An input that no launch reads has none.
struct Frame {
  using Tensors = std::vector<std::shared_ptr<DeviceTensor>>;

  Tensors inputs;
  Tensors outputs;
  Tensors temporaries;

  [[nodiscard]] const std::shared_ptr<DeviceTensor>& tensor(ValueId id) const;
  [[nodiscard]] Buffer& operator[](ValueId id) const { return tensor(id)->buffer(); }
};

/// The driver would not build or launch this kernel, though it may another.
class KernelFailure : public Error {
 public:
  KernelFailure(const Error& cause, const Launch& launch)
      : Error(cause), kernel_(launch.kernel.name), choice_(launch.choice), fast_path_(launch.fast_path) {}

  [[nodiscard]] const std::string& kernel() const { return kernel_; }
  [[nodiscard]] const std::string& choice() const { return choice_; }
  [[nodiscard]] FastPath fast_path() const { return fast_path_; }

 private:
  std::string kernel_;
  std::string choice_;
  FastPath fast_path_;
};

/// A device's programs. One that it refuses is not tried again.
class Programs {
 public:
  Programs(Device& device, std::shared_ptr<Probes> probes) : device_(device), probes_(std::move(probes)) {}

  [[nodiscard]] Device& device() const { return device_; }

  /// Throws KernelFailure, KernelTooLarge or FailedProbe; but `bad_input` for a file that the user edited,
  /// whose mistake must show.
  Program& build(const Launch& launch);

 private:
  /// Null for one that is refused.
  Program* try_to_build(const Kernel& kernel);

  Device& device_;
  std::shared_ptr<Probes> probes_;
  std::map<Kernel, Error> refused_;
  std::map<Kernel, KernelTooLarge> too_large_;
};

/// A plan with a program for each launch.
class CompiledPlan {
 public:
  CompiledPlan() = default;
  CompiledPlan(Programs& programs, Plan plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<Program*>& programs() const { return programs_; }

  /// Writes the tables that the host worked out.
  void write_tables(const Frame& frame) const;

  /// Runs the launches that are needed only `once`, and waits. The other calls leave them out.
  void run_once(LaunchTimer& timer, const Frame& frame) const;

  /// Drivers finish compiling, and place buffers, at the first launch. One group of each keeps that out of
  /// the times. But what a later launch takes indices from runs whole.
  void warm_up(LaunchTimer& timer, const Frame& frame) const;

  /// Launches everything, and waits.
  KernelTime run(LaunchTimer& timer, const Frame& frame, bool timed) const;

  /// Queues one launch.
  void queue(std::size_t launch, std::span<Buffer* const> buffers, const Arguments& arguments,
             std::int64_t most_groups = INT64_MAX) const;
  /// Writes the tables that the host works out on every run, and returns the seconds that it took.
  double fill_tables(const Frame& frame) const;  // NOLINT(modernize-use-nodiscard)

  /// Throws where a kernel has changed the bytes round a guarded output.
  void require_guards_intact(const Frame& frame) const;

 private:
  KernelTime launch(LaunchTimer& timer, const Frame& frame, std::int64_t most_groups, bool hold,
                    bool once = false) const;

  Device* device_ = nullptr;
  Plan plan_;
  std::vector<Program*> programs_;
};

/// Appends the names of the plan's kernels that are not there yet.
void add_kernel_names(const Plan& plan, std::vector<std::string>& names);

}  // namespace tensorop
