#pragma once

#include <span>

#include "harness/bench/measurement.hpp"
#include "harness/bench/svg.hpp"

namespace tensorop {

/// Draws GFLOP/s against operations a byte, on logarithmic axes, under each device's limits. A point has its
/// case's number, counted from 1. Returns the corner that the drawing reaches to.
Svg::Point draw_roofline(Svg& svg, double top, std::span<const BenchResult> results);

}  // namespace tensorop
