#pragma once

// Tolerances for a value at the end of several layers, whose rounding errors have added up.

#include "harness/compare/compare.hpp"

namespace tensorop {

/// A share of each element, and of the largest that is no mask's. Integers are exact.
Tolerance drift_tolerance(const TensorReader& golden);

/// Compares by that, where `stated` leaves it open.
Comparison compare_after_many_layers(const TensorReader& actual, const TensorReader& golden,
                                     const StatedTolerance& stated);

}  // namespace tensorop
