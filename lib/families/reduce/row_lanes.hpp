#pragma once

#include "plan/launch_builder.hpp"

namespace tensorop {

/// How the work items of a group share rows, as row_lanes.inc describes it.
struct RowLanes {
  int group = 1;
  int row_threads = 1;
  int stride = 1;
};

/// `accumulator` is the type of a total.
void define_row_lanes(LaunchBuilder& launch, const RowLanes& lanes, std::string_view accumulator,
                      const Features& features);

}  // namespace tensorop
