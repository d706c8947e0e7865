#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/sharding.hpp"
#include "runtime/planning.hpp"

namespace tensorop {

/// The shards in which a device runs an operation: one, or as many as its limits ask for.
class Schedule {
 public:
  enum class Cut {
    if_needed,
    to_overlap,  ///< Also where that costs nothing, and lets one shard be written while the next is read.
  };

  /// `inputs` is as for Operation::lower. Throws `unsupported`, naming the device, where it cannot do the
  /// job.
  Schedule(DeviceInfo device, const Operation& operation, std::span<const Tensor> inputs,
           const std::string& tuning, Cut when);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] const Sharding& sharding() const { return sharding_; }
  [[nodiscard]] bool is_cut() const { return !whole_; }
  /// A few may yet turn out to need two shards or more.
  [[nodiscard]] std::int64_t tiles() const;
  [[nodiscard]] const std::vector<std::string>& kernels() const { return kernels_; }
  /// As Job::tuning; empty where the operation is cut.
  [[nodiscard]] std::string tuning() const { return whole_ ? whole_->tuning : ""; }

  /// Throws `unsupported` for a shard that is too large.
  [[nodiscard]] Plan plan(const Shard& shard, std::size_t step) const;
  [[nodiscard]] FitCheck fit_check() const;

 private:
  bool cut_to_overlap(const Operation& operation, const Lowering& lowering);

  DeviceInfo device_;
  std::optional<TunedPlan> whole_;
  std::vector<Choice> uncut_choices_;  ///< Empty where the unsharded problems are beyond the kernels.
  Sharding sharding_;
  std::vector<std::string> kernels_;
};

}  // namespace tensorop
