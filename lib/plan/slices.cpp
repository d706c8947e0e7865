#include "plan/slices.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backend/device.hpp"

namespace tensorop {
namespace {

// Addresses, conversions and an element-wise formula.
constexpr double work_a_byte = 8;

double bytes_of(ValueId id, const Plan& plan, const PlanCost& cost) {
  if (id.kind == ValueId::Kind::temporary) return static_cast<double>(plan.temporaries[id.index].bytes);
  return static_cast<double>(
      (id.kind == ValueId::Kind::input ? cost.input_bytes : cost.output_bytes)[id.index]);
}

// The launches of one kernel share the arithmetic, and one pass over each buffer that any of them has.
std::map<std::string, double> work_a_group(const Plan& plan, const PlanCost& cost) {
  std::map<std::string, double> groups;
  std::map<std::string, std::set<ValueId>> buffers;
  for (const Launch& launch : plan.launches) {
    groups[launch.kernel.name] += static_cast<double>(launch.groups);
    buffers[launch.kernel.name].insert(launch.buffers.begin(), launch.buffers.end());
  }
  std::map<std::string, double> shares;
  for (const auto& [kernel, ids] : buffers) {
    auto work = static_cast<double>(cost.flops);
    for (const ValueId id : ids) work += work_a_byte * bytes_of(id, plan, cost);
    shares[kernel] = std::max(work / std::max(groups[kernel], 1.0), 1.0);
  }
  return shares;
}

}  // namespace

void slice_launches(Plan& plan, const PlanCost& cost, std::int64_t dispatch_work) {
  if (dispatch_work == 0) return;
  const auto most = static_cast<double>(dispatch_work);
  const std::map<std::string, double> shares = work_a_group(plan, cost);
  double queued = 0;
  for (Launch& whole : std::exchange(plan.launches, {})) {
    const double share = std::max(shares.at(whole.kernel.name), whole.group_work);
    const auto fitting = std::max<std::int64_t>(static_cast<std::int64_t>(std::min(most / share, 0x1p62)), 1);
    const bool sliced = whole.groups > fitting && !whole.kernel.own;
    if (sliced) whole.kernel.definitions += "#define IN_SLICES 1\n";
    const std::int64_t step = sliced ? std::min(fitting, max_slice_groups) : whole.groups;
    std::int64_t first = 0;
    do {
      const std::int64_t groups = std::min(step, whole.groups - first);
      const double work = share * static_cast<double>(groups);
      if (queued > 0 && queued + work > most) {
        plan.launches.back().ends_job = true;
        queued = 0;
      }
      queued += work;
      Launch& slice = plan.launches.emplace_back(whole);
      slice.first_group = first;
      slice.groups = groups;
      first += step;
    } while (first < whole.groups);
  }
}

}  // namespace tensorop
