#include "families/normalize/normalize.hpp"

#include <numeric>

#include "families/normalize/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// Some entries of a vector, in the order in which a shard takes them.
struct Entries {
  std::int64_t first = 0;
  BoxAxis axis;
  std::int64_t period = 1;  // Of the shard's elements for each entry.

  [[nodiscard]] Region of(ValueId vector, DType type) const {
    return {vector, strided_box(size_of(type), first, {axis})};
  }
};

// Element i takes entry i / period % size. Gives the same for some consecutive elements, counted from 0.
Entries entries_for(std::int64_t size, std::int64_t period, Range elements) {
  const std::int64_t phase = elements.first % period;
  const std::int64_t step = phase + elements.count <= period ? elements.count : std::gcd(period, phase);
  const std::int64_t count = divide_up(std::min(period * size, elements.count), step);
  const std::int64_t first = elements.first / period % size;
  if (count == 1 || (step == period && first + count <= size)) return {first, {count, 1}, step};
  Shape positions(count);
  for (std::int64_t i = 0; i < count; ++i) positions[i] = (elements.first + i * step) / period % size;
  return {0, {count, 1, std::make_shared<const Shape>(std::move(positions))}, step};
}

// With `totals`, or with given means, a tile may hold any part of a line.
Tiling normalize_tiling(const NormalizeProblem& problem, const Operands& operands,
                        std::optional<ValueId> totals) {
  const Shape space{problem.outer, problem.length, problem.inner};
  const auto shard = [=](const Tile& tile) {
    NormalizeProblem part = problem;
    part.outer = tile.extents[0];
    part.length = tile.extents[1];
    part.inner = tile.extents[2];
    part.unsharded = Unsharded{problem.outer, problem.length, problem.inner};
    part.given_totals = totals.has_value();
    std::vector<Region> reads{tile_of(operands.reads[0], space, size_of(problem.dtype), tile)};
    if (const auto& affine = problem.affine) {
      const std::int64_t first = box_in(space, 1, tile.first, tile.extents).offset;
      const Entries entries = entries_for(affine->size, affine->period, {first, product(tile.extents)});
      part.affine = Affine{affine->dtype, entries.axis.extent, entries.period, affine->has_bias};
      while (reads.size() < problem.statistics_read())
        reads.push_back(entries.of(operands.reads[reads.size()], affine->dtype));
    }
    if (const auto& moments = problem.moments) {
      const Entries entries = entries_for(moments->size, 1, {tile.first[0], part.outer});
      part.moments->size = entries.axis.extent;
      while (reads.size() < operands.reads.size())
        reads.push_back(entries.of(operands.reads[reads.size()], moments->dtype));
    }
    const auto totals_of = problem.kind == NormalizeProblem::Kind::local_response ? tile_of : lines_of;
    if (totals) reads.push_back(totals_of(*totals, space, total_bytes(problem), tile));
    return shard_of(part, reads, {tile_of(operands.writes[0], space, size_of(problem.result), tile)});
  };
  Tiling tiling{.space = space, .shard = shard, .in_order = problem.affine.has_value()};
  if (totals || problem.moments) return tiling;
  const std::int64_t rows = problem.inner == 1 ? aligned_rows(problem.length * size_of(problem.dtype)) : 1;
  tiling.least = {rows, problem.length, tiling.in_order ? problem.inner : aligned_elements};
  return tiling;
}

}  // namespace

void add_stages(const NormalizeProblem& problem, const Operands& operands, Sharder& sharder) {
  const Tiling intact = normalize_tiling(problem, operands, std::nullopt);
  if (problem.moments) return void(sharder.add(intact));
  const Tiling split = normalize_tiling(problem, operands, sharder.next_temporary());
  if (sharder.add_unless_dear(intact, split)) return;

  const std::int64_t bytes = problem.outer * problem.inner * total_bytes(problem);
  if (problem.kind == NormalizeProblem::Kind::local_response) {
    add_stages(local_totals(problem), {{operands.reads[0]}, {sharder.add_temporary(bytes * problem.length)}},
               sharder);
  } else {
    add_stages(line_totals(problem), {{operands.reads[0]}, {sharder.add_temporary(bytes)}}, sharder);
  }
  sharder.add(split);
}

}  // namespace tensorop
