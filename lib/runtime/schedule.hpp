#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/operation.hpp"
#include "plan/sharding.hpp"
#include "runtime/candidates.hpp"
#include "tensor/error.hpp"

namespace tensorop {

struct ScheduleOptions {
  std::string candidate;              ///< Empty, or one that does not apply, means the default.
  std::vector<std::string> excluded;  ///< Kernels to do without.
  /// Whether to shard also where that costs nothing, so that one shard is written while the next is read.
  bool overlap = false;
};

/// How a device runs an operation: whole, or in as many shards as its limits ask for. Needs no driver.
class Schedule {
 public:
  /// Throws `unsupported`, naming the device, where it cannot do the job.
  Schedule(DeviceInfo device, const Operation& operation, const ScheduleOptions& options = {});

  /// The operation's steps, without those that have nothing to write.
  [[nodiscard]] const Lowering& lowering() const { return lowering_; }
  /// Nothing where the operation is sharded.
  [[nodiscard]] const std::optional<Plan>& whole() const { return whole_; }
  [[nodiscard]] const Sharding& sharding() const { return sharding_; }

  /// A few may yet turn out to need two shards or more.
  [[nodiscard]] std::int64_t tiles() const { return tiles_; }
  [[nodiscard]] const std::vector<std::string>& kernels() const { return kernels_; }
  /// The candidate in use, in full; empty where the operation is sharded.
  [[nodiscard]] std::string candidate() const { return whole_ ? text_of(choices_) : ""; }
  /// Whether that is the one that was asked for.
  [[nodiscard]] bool has_wanted_candidate() const { return whole_ && found_candidate_; }

  /// For one of the stage's shards, with no dispatch too long for the device.
  [[nodiscard]] Plan sliced_plan(const Shard& shard, const Stage& stage) const;
  [[nodiscard]] FitCheck fit_check() const;

 private:
  /// Throws `unsupported` for a shard that is too large.
  [[nodiscard]] Plan plan(const Shard& shard, std::size_t step) const;
  void choose(const std::string& candidate);
  void plan_whole(const Operation& operation);
  void shard(const Operation& operation);
  bool shard_to_overlap(const Operation& operation);

  DeviceInfo device_;
  std::vector<std::string> excluded_;
  Lowering lowering_;
  std::int64_t flops_;
  Candidate choices_;  // For the unsharded steps; empty where those are beyond the kernels.
  bool found_candidate_ = false;
  std::optional<Plan> whole_;
  Sharding sharding_;
  std::size_t preset_steps_ = 0;  // The copies that come before the lowering's own steps in `sharding_`.
  std::int64_t tiles_ = 1;
  std::vector<std::string> kernels_;
};

/// The kernels that an operation would launch, without compiling anything. Throws as Schedule does.
std::vector<std::string> planned_kernels(const DeviceInfo& device, const Operation& operation,
                                         const std::string& candidate = "");

/// Every way to run an operation, the default first. Empty for the reference, and where there is nothing to
/// launch or the operation is sharded.
std::vector<std::string> tuning_candidates(const DeviceInfo& device, const Operation& operation);

/// The same error, saying which device cannot run what.
Error naming_device(const Error& error, const DeviceInfo& device, const Operation& operation);

}  // namespace tensorop
