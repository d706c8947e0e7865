#pragma once

#include "editing/float_plan.hpp"

namespace tensorop {

/// The plan's model with the casts that the plan needs. Its values keep their slots and names; its inputs and
/// constants keep their type, and its outputs have that of their nodes. The `rounded` values are narrow
/// even if their node is not.
Model narrowed_model(const FloatPlan& plan, const std::unordered_set<Slot>& rounded = {});

}  // namespace tensorop
