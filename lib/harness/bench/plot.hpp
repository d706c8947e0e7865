#pragma once

#include <span>
#include <string>

#include "harness/bench/measurement.hpp"

namespace tensorop {

/// An SVG chart of GB/s against each device's copy rate: lines where the last sweep is numeric, else bars.
std::string plot_svg(std::span<const BenchResult> results);

}  // namespace tensorop
