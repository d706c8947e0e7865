#include "runtime/arena_plan.hpp"

#include <doctest/doctest.h>

#include "tensor/splitmix.hpp"

namespace tensorop {
namespace {

TEST_CASE("values that a launch uses together never share an arena, and each fits its own") {
  std::vector<Lifetime> values;
  for (std::uint64_t i = 0; i < 300; ++i) {
    const std::size_t first = splitmix(1, i) % 200;
    values.push_back({static_cast<std::int64_t>(splitmix(2, i) % 5000), first, first + splitmix(3, i) % 9});
  }
  const ArenaPlan plan = plan_arenas(values);
  int faults = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    faults += plan.arena_bytes.at(plan.arenas[i]) < values[i].bytes ? 1 : 0;
    for (std::size_t j = 0; j < i; ++j) {
      const bool overlap = values[i].first <= values[j].last && values[j].first <= values[i].last;
      faults += overlap && plan.arenas[i] == plan.arenas[j] ? 1 : 0;
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("a line of launches takes turns between two arenas") {
  const std::vector<Lifetime> values{{8, 0, 1}, {64, 1, 2}, {32, 2, 3}, {16, 3, 4}};
  CHECK(plan_arenas(values).arena_bytes == std::vector<std::int64_t>{32, 64});
}

}  // namespace
}  // namespace tensorop
