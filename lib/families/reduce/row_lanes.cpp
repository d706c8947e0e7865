#include "families/reduce/row_lanes.hpp"

#include <bit>

#include "plan/arithmetic.hpp"

namespace tensorop {

void define_row_lanes(LaunchBuilder& launch, const RowLanes& lanes, std::string_view accumulator,
                      const Features& features) {
  launch.define("ROW_THREADS", lanes.row_threads);
  launch.define("ROW_THREADS_HALF", floor_power_of_two(lanes.row_threads - 1));
  launch.define("ROW_LANE_STRIDE", lanes.stride);
  if (lanes.row_threads == 1) return;
  const int size = features.subgroup_size;
  const bool in_subgroups = size > 0 && lanes.stride == 1 && lanes.group % size == 0 &&
                            std::has_single_bit(static_cast<unsigned>(lanes.row_threads));
  if (!in_subgroups || lanes.row_threads > size) launch.local_array("row_totals", accumulator, lanes.group);
  if (!in_subgroups) return;
  launch.define("SUBGROUP_SIZE", size);
  launch.relies_on(FastPath::subgroups);
}

}  // namespace tensorop
