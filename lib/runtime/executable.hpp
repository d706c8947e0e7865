#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/schedule.hpp"
#include "runtime/value.hpp"
#include "runtime/write_audit.hpp"

namespace tensorop {

class Session;

struct PrepareOptions {
  /// As Candidates::find takes it. Empty, or one that does not apply, means the default.
  std::string candidate;
  /// Whether it must be that candidate: one that does not apply is `unsupported`, and no other kernel stands
  /// in for one that the driver refuses.
  bool forced = false;
  /// Surrounds each output with known bytes, and fails `outputs` if a kernel changed them. The outputs start
  /// out filled with the same bytes, so an element left unwritten shows.
  bool guard_outputs = false;
  /// Sets of buffers that successive runs take in turn, so that none finds its data in cache.
  int buffer_sets = 1;
  bool timed = true;            ///< Whether the times matter enough to warm up and hold the queue.
  bool values_checked = false;  ///< Whether the caller has seen to the operation's preconditions.
  std::optional<std::int64_t> dispatch_work;  ///< In place of the device's own bound.
  /// Stores that each run writes the outputs to. An output without one stays where it is computed.
  std::vector<std::shared_ptr<Store>> destinations;
  bool overlap = false;  ///< As ScheduleOptions has it: for a job from file to file.
  ProgressReport progress;
};

/// An operation that is ready to run, any number of times. Where its values fit the device they stay there;
/// otherwise each run streams them through it in shards.
class Executable {
 public:
  /// Computes the outputs, and waits. With shards, the time is the sum of theirs.
  KernelTime run();

  /// The latest run's. A later run may overwrite them.
  [[nodiscard]] std::vector<Value> outputs() const;

  /// Plans and compiles again, for a candidate that is then forced; or for the default, if it is empty. The
  /// inputs stay on the device, and the last candidate's result cannot pass for this one's.
  void retune(const std::string& candidate);

  /// Those that ran, or before a run those that will.
  [[nodiscard]] const std::vector<std::string>& kernels() const { return kernels_; }
  /// The candidate in use; empty where there are none.
  [[nodiscard]] std::string candidate() const { return schedule_ ? schedule_->candidate() : ""; }
  [[nodiscard]] bool has_wanted_candidate() const { return schedule_ && schedule_->has_wanted_candidate(); }
  /// Null unless it runs whole on a device.
  [[nodiscard]] const CompiledPlan* compiled() const {
    return schedule_ && schedule_->whole() ? &compiled_ : nullptr;
  }
  /// Of the latest run; 1 for an operation that runs whole.
  [[nodiscard]] std::int64_t shards() const { return shards_; }
  /// Of a user's kernel, found before its first run; `outputs` does not fail for them.
  [[nodiscard]] std::vector<WriteFault> write_faults() const {
    return audit_ ? audit_->write_faults() : std::vector<WriteFault>();
  }
  /// Whether the driver ends the loops of a user's shader early, so that its outputs say nothing of it.
  [[nodiscard]] bool loops_are_ended() const { return loops_are_ended_; }

 private:
  friend class Session;

  Executable(Session& session, Operation operation, std::vector<Value> inputs, PrepareOptions options);

  [[nodiscard]] Driver& driver() const;
  [[nodiscard]] Schedule make_schedule() const;
  [[nodiscard]] Schedule replan_within(const Error& limit) const;
  void plan();
  void bind_whole(const Plan& plan);
  void guard_widely();
  void audit_own_kernel();
  void upload_inputs(const Plan& plan);
  void set_outputs(Frame& frame);
  /// Does `work`; and while the driver refuses a kernel, plans without that, or within the
  /// kernel's own limits, and does it again. The same goes for a fast path that fails its probe.
  void replanning(const std::function<void()>& work);
  /// Keeps the last of these out of the next plan. False if no plan is then left.
  bool leave_out(std::span<const KernelFailure> failures);

  KernelTime run_whole();
  KernelTime run_in_shards();
  KernelTime run_reference();
  [[nodiscard]] std::shared_ptr<Store> store_for(std::size_t output, const TensorInfo& info);
  void trim(const std::function<Value(int)>& temporary);

  Session* session_;
  Operation operation_;
  std::vector<Value> inputs_;
  PrepareOptions options_;
  DeviceInfo device_;  // The session's, less what its kernels turned out not to have.
  std::vector<std::string> excluded_;

  std::optional<Schedule> schedule_;  // None for the reference.
  std::vector<std::string> kernels_;
  CompiledPlan compiled_;
  std::vector<Frame> frames_;  // One for each buffer set; none with shards.
  std::size_t latest_ = 0;
  std::vector<std::shared_ptr<Store>> stores_;       // Of outputs that are computed into the host's memory.
  std::vector<std::shared_ptr<Store>> temporaries_;  // Between stages of shards.
  std::vector<Value> outputs_;
  std::int64_t shards_ = 1;
  std::optional<WriteAudit> audit_;
  bool loops_are_ended_ = false;
};

/// Throws `unsupported`, listing the candidates, unless the schedule has the one that was asked for.
void require_candidate(const Schedule& schedule, const DeviceInfo& device, const Operation& operation,
                       const std::string& candidate);

}  // namespace tensorop
