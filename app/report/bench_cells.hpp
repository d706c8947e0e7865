#pragma once

// What bench's tables of cases and of a model's layers share.

#include "cli/terminal.hpp"
#include "harness/bench/measurement.hpp"

namespace tensorop {

using Cells = std::vector<std::string>;

inline constexpr double high_noise = 0.05;

/// Time, noise, rate, share of the limit, perhaps the baseline's verdict, and kernel; or only why there are
/// none.
Cells measurement_cells(const Console& console, const Measurement& one, bool with_baseline);

/// The device, its limits and its timer.
std::string device_line(const MeasuredDevice& device, const std::vector<const Measurement*>& passed);

}  // namespace tensorop
