#pragma once

#include <span>
#include <string>

#include "backend/device_info.hpp"
#include "ops/operation.hpp"
#include "plan/plan.hpp"
#include "tensor/error.hpp"

namespace tensorop {

struct TunedPlan {
  Plan plan;
  std::string tuning;
};

/// The operation's steps, without those that have nothing to write.
Lowering lower(const Operation& operation, std::span<const Tensor> inputs);

/// Throws `unsupported`, naming the device, where it cannot do the job.
TunedPlan make_plan(const DeviceInfo& device, const Operation& operation, const Lowering& lowering,
                    const std::string& tuning);

/// Each `tuning` that names a way to solve these steps, the default first.
std::vector<std::string> candidate_names(const Lowering& lowering, const Limits& limits);

/// The choice for each step that `tuning` names, or else the default.
std::vector<Choice> choose(const Lowering& lowering, const Limits& limits, const std::string& tuning);

/// Throws `unsupported` unless the device takes tensors of these sizes and the plan's own buffers at once.
void require_memory(const DeviceInfo& device, std::vector<std::int64_t> sizes, const Plan& plan,
                    std::int64_t host_bytes = 0);

/// Appends the names of the plan's kernels that are not there yet.
void add_kernel_names(const Plan& plan, std::vector<std::string>& names);

/// The same error, saying which device cannot run what.
Error naming_device(const Error& error, const DeviceInfo& device, const Operation& operation);

}  // namespace tensorop
