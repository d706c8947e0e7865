#pragma once

#include <span>
#include <string>

#include "backend/device.hpp"
#include "families/plan.hpp"
#include "ops/operation.hpp"
#include "tensor/error.hpp"

namespace tensorop {

struct TunedPlan {
  Plan plan;
  std::string tuning;
  std::vector<std::string> kernels;  ///< Each name once.
};

/// The operation's steps, without those that have nothing to write.
Lowering lower(const Operation& operation, std::span<const Tensor> inputs);

/// Throws `unsupported`, naming the device, where it cannot do the job.
TunedPlan make_plan(const DeviceInfo& device, const Operation& operation, const Lowering& lowering,
                    const std::string& tuning);

/// Whether make_plan succeeds.
bool fits_whole(const DeviceInfo& device, const Operation& operation, const Lowering& lowering,
                const std::string& tuning);

/// The choice for each step that `tuning` names, or else the default.
std::vector<Choice> choose(const Lowering& lowering, const Limits& limits, const std::string& tuning);

/// Throws `unsupported` unless the device takes tensors of these sizes and the plan's own buffers at once.
void require_memory(const DeviceInfo& device, std::vector<std::int64_t> sizes, const Plan& plan,
                    std::int64_t host_bytes = 0);

/// The program for each launch. One whose kernel the driver cannot build gives way to its fallback, if any.
std::vector<Program*> build_programs(Device& device, Plan& plan);

/// Appends the names of the plan's kernels that are not there yet.
void add_kernel_names(const Plan& plan, std::vector<std::string>& names);

/// The same error, saying which device cannot run what.
Error naming_device(const Error& error, const DeviceInfo& device, const Operation& operation);

}  // namespace tensorop
