#pragma once

#include "editing/float_plan.hpp"

namespace tensorop {

/// The plan's model with the casts that the plan needs. Its values keep their slots and names; its inputs and
/// constants keep their type, and its outputs have that of their nodes. The `rounded` values have
/// the type that is given, whatever their node computes in.
Model narrowed_model(const FloatPlan& plan, const std::unordered_map<Slot, DType>& rounded = {});

}  // namespace tensorop
