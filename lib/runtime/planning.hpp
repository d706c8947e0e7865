#pragma once

#include <span>
#include <string>

#include "backend/device_info.hpp"
#include "families/plan.hpp"
#include "ops/operation.hpp"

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

}  // namespace tensorop
