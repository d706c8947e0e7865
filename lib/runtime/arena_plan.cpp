#include "runtime/arena_plan.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace tensorop {

ArenaPlan plan_arenas(std::span<const Lifetime> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i].first; });

  ArenaPlan plan{.arenas = std::vector<std::size_t>(values.size())};
  std::multimap<std::int64_t, std::size_t> free_by_size;
  std::multimap<std::size_t, std::size_t> taken_by_end;
  for (const std::size_t i : order) {
    while (!taken_by_end.empty() && taken_by_end.begin()->first < values[i].first) {
      const std::size_t arena = taken_by_end.extract(taken_by_end.begin()).mapped();
      free_by_size.emplace(plan.arena_bytes[arena], arena);
    }
    if (free_by_size.empty()) {
      free_by_size.emplace(0, plan.arena_bytes.size());
      plan.arena_bytes.push_back(0);
    }
    // The smallest that fits; or else the largest, which grows.
    const auto fit = free_by_size.lower_bound(std::min(values[i].bytes, free_by_size.rbegin()->first));
    const std::size_t arena = plan.arenas[i] = free_by_size.extract(fit).mapped();
    plan.arena_bytes[arena] = std::max(plan.arena_bytes[arena], values[i].bytes);
    taken_by_end.emplace(values[i].last, arena);
  }
  return plan;
}

}  // namespace tensorop
