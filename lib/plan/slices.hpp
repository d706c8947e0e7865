#pragma once

#include "plan/plan.hpp"

namespace tensorop {

/// What a plan costs. Which of its kernels does the arithmetic is not known, so each may do all of it.
struct PlanCost {
  std::int64_t flops = 0;
  std::vector<std::int64_t> input_bytes;
  std::vector<std::int64_t> output_bytes;
};

/// Cuts launches into slices of groups, and the queue into jobs, of up to `dispatch_work` operations each.
/// A slice has at least one group, and a user's kernel stays whole. Does nothing for 0.
void slice_launches(Plan& plan, const PlanCost& cost, std::int64_t dispatch_work);

}  // namespace tensorop
