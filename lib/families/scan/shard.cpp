#include "plan/sharder.hpp"
#include "families/map/formulas.hpp"

namespace tensorop {
namespace {

// With `carries`, a tile starts from its part's entry there.
Tiling scan_tiling(const ScanProblem& problem, const Operands& operands, std::int64_t part_length,
                   std::optional<StoreId> carries) {
  const Shape space{problem.outer, problem.length, problem.inner};
  const int size = size_of(problem.dtype);
  const auto piece = [=](Tile tile) {
    const ScanProblem part{problem.dtype,     tile.extents[0], tile.extents[1],    tile.extents[2],
                           problem.exclusive, problem.reverse, carries.has_value()};
    std::vector<Region> reads{tile_of(operands.reads[0], space, size, tile)};
    tile.grid[1] = part_length;
    if (carries) reads.push_back(part_of(*carries, space, size_of(computed_type(problem.dtype)), tile));
    return piece_of(part, reads, {tile_of(operands.writes[0], space, size, tile)});
  };
  Shape most = space;
  most[1] = part_length;
  return {.space = space, .least = {1, part_length, aligned_elements}, .most = most, .piece = piece};
}

}  // namespace

// Where the axis must be split: sum each part, scan those sums, and scan each part on from its carry.
void cut(const ScanProblem& problem, const Operands& operands, Cutter& cutter) {
  const Tiling intact = scan_tiling(problem, operands, problem.length, std::nullopt);
  if (problem.length <= shortest_part) return void(cutter.add(intact));

  // A part must fit both the sum and the scan, which needs more room.
  Tiling split = scan_tiling(problem, operands, problem.length, cutter.next_temporary());
  split.least[1] = shortest_part;
  if (cutter.add_unless_dear(intact, split)) return;
  const std::int64_t part_length = cutter.grid_for(split)[1];
  const DType sum_type = computed_type(problem.dtype);
  const std::int64_t parts = divide_up(problem.length, part_length);
  const StoreId totals = cutter.add_temporary(problem.outer * parts * problem.inner * size_of(sum_type));
  const StoreId carries = cutter.add_temporary(problem.outer * parts * problem.inner * size_of(sum_type));

  Tiling sums =
      partial_tiling({problem.dtype, {Reducer::Kind::sum}, problem.outer, problem.length, problem.inner},
                     operands.reads[0], totals);
  sums.most = sums.space;
  sums.least[1] = sums.most[1] = part_length;
  cutter.add(sums);
  cut(ScanProblem{sum_type, problem.outer, parts, problem.inner, true, problem.reverse},
      {{totals}, {carries}}, cutter);
  cutter.add(scan_tiling(problem, operands, part_length, carries));
}

}  // namespace tensorop
