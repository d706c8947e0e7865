#include "families/reduce/shard.hpp"
#include "families/reduce/problem.hpp"
#include "families/scan/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// With `carries`, a tile starts from its part's entry there.
Tiling scan_tiling(const ScanProblem& problem, const Operands& operands, std::int64_t part_length,
                   std::optional<ValueId> carries) {
  const Shape space{problem.outer, problem.length, problem.inner};
  const int size = problem.merges ? accumulator_bytes(problem) : size_of(problem.dtype);
  const auto shard = [=](Tile tile) {
    const ScanProblem part{problem.dtype,       tile.extents[0],   tile.extents[1],
                           tile.extents[2],     problem.exclusive, problem.reverse,
                           carries.has_value(), problem.kind,      problem.merges};
    std::vector<Region> reads{tile_of(operands.reads[0], space, size, tile)};
    tile.grid[1] = part_length;
    if (carries) reads.push_back(part_of(*carries, space, accumulator_bytes(problem), tile));
    return shard_of(part, reads, {tile_of(operands.writes[0], space, size, tile)});
  };
  Shape most = space;
  most[1] = part_length;
  return {.space = space, .least = {1, part_length, aligned_elements}, .most = most, .shard = shard};
}

}  // namespace

// Where the axis must be split: sum each part, scan those sums, and scan each part on from its carry.
void add_stages(const ScanProblem& problem, const Operands& operands, Sharder& sharder) {
  const Tiling intact = scan_tiling(problem, operands, problem.length, std::nullopt);
  if (problem.length <= shortest_part) return void(sharder.add(intact));

  // A part must fit both the sum and the scan, which needs more room.
  Tiling split = scan_tiling(problem, operands, problem.length, sharder.next_temporary());
  split.least[1] = shortest_part;
  if (sharder.add_unless_dear(intact, split)) return;
  const std::int64_t part_length = sharder.grid_for(split)[1];
  const std::int64_t parts = divide_up(problem.length, part_length);
  const ValueId totals =
      sharder.add_temporary(problem.outer * parts * problem.inner * accumulator_bytes(problem));
  const ValueId carries =
      sharder.add_temporary(problem.outer * parts * problem.inner * accumulator_bytes(problem));

  ReduceProblem sum{problem.dtype, {problem.kind}, problem.outer, problem.length, problem.inner};
  sum.merges = problem.merges;
  Tiling sums = partial_tiling(sum, operands.reads[0], totals);
  sums.most = sums.space;
  sums.least[1] = sums.most[1] = part_length;
  sharder.add(sums);
  add_stages(scan_of_totals(problem, parts), {{totals}, {carries}}, sharder);
  sharder.add(scan_tiling(problem, operands, part_length, carries));
}

}  // namespace tensorop
