#pragma once

#include <span>
#include <string>

#include "harness/bench/measurement.hpp"

namespace tensorop {

/// An SVG chart of rates against each device's limits: lines where the last sweep is numeric, else bars.
/// Where most cases are products it is in GFLOP/s, and the bars have a roofline above them.
std::string plot_svg(std::span<const BenchResult> results);

}  // namespace tensorop
