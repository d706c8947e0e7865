#include "harness/porting/part_search.hpp"

#include <algorithm>
#include <deque>

namespace tensorop {
namespace {

/// A runtime fuses nodes that feed one another, so the nearest come first.
void sort_by_distance(const ModelParts& parts, const NodePlaces& needed, std::vector<std::size_t>& pool) {
  std::unordered_map<std::size_t, std::size_t> ranks;
  for (const std::size_t place : pool) ranks[place] = SIZE_MAX;
  std::size_t next = 0;
  for (std::deque<std::size_t> front(needed.begin(), needed.end()); !front.empty(); front.pop_front()) {
    const NodePlaces beside = parts.neighbours(front.front());
    for (const std::size_t place : std::vector(beside.rbegin(), beside.rend())) {
      const auto rank = ranks.find(place);
      if (rank == ranks.end() || rank->second != SIZE_MAX) continue;
      rank->second = next++;
      front.push_back(place);
    }
  }
  std::ranges::stable_sort(pool, {}, [&](std::size_t place) { return ranks[place]; });
}

}  // namespace

// `needed` and `pool` together always fail. Each round finds the shortest start of the pool with which that
// stays so. The last node of that start is needed, and those after it are not.
NodePlaces smallest_failing(const ModelParts& parts, std::vector<std::size_t> pool,
                            const std::function<bool(const NodePlaces&)>& fails) {
  NodePlaces needed;
  while (!pool.empty()) {
    std::size_t least = needed.empty() ? 1 : 0;
    std::size_t enough = pool.size();
    const auto try_first = [&](std::size_t count) {
      NodePlaces tried = needed;
      tried.insert(pool.begin(), pool.begin() + static_cast<std::ptrdiff_t>(count));
      if (fails(tried)) {
        enough = count;
      } else {
        least = count + 1;
      }
    };
    for (const std::size_t few : {0, 1, 4, 16}) {
      if (!needed.empty() && few < enough) try_first(few);
    }
    while (least < enough) try_first((least + enough) / 2);
    if (enough == 0) break;
    needed.insert(pool[enough - 1]);
    pool.resize(enough - 1);
    sort_by_distance(parts, needed, pool);
  }
  return needed;
}

}  // namespace tensorop
