#include "families/scan/group_scan.hpp"

namespace tensorop {
namespace {

// Each work item adds up the totals of all subgroups, so they must be few.
bool scans_in_subgroups(int group, const Features& features) {
  const int size = features.subgroup_size;
  return size > 0 && group % size == 0 && group / size <= 16;
}

}  // namespace

std::int64_t group_scan_size(int group, int scans, const Features& features) {
  return std::int64_t{scans} *
         (scans_in_subgroups(group, features) ? group / features.subgroup_size : 2 * group);
}

void define_group_scan(LaunchBuilder& launch, int group, int scans, std::string_view accumulator,
                       const Features& features) {
  launch.define("SCANS", scans);
  launch.local_array("scanned", accumulator, group_scan_size(group, scans, features));
  if (!scans_in_subgroups(group, features)) return;
  launch.define("SUBGROUP_SIZE", features.subgroup_size);
  launch.relies_on(FastPath::subgroups);
}

}  // namespace tensorop
