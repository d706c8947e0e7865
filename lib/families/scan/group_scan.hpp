#pragma once

#include "plan/launch_builder.hpp"

namespace tensorop {

/// The accumulators that group_scan.inc holds in local memory.
std::int64_t group_scan_size(int group, int scans, const Features& features);

/// What that file expects.
void define_group_scan(LaunchBuilder& launch, int group, int scans, std::string_view accumulator,
                       const Features& features);

}  // namespace tensorop
