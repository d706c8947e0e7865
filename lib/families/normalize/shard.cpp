#include "families/normalize/normalize.hpp"

#include <numeric>

#include "families/normalize/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// The same scales and biases for some consecutive elements, counted from the first of them.
Affine affine_from(const Affine& affine, Range elements) {
  const std::int64_t size = affine.scale.elements();
  const std::int64_t phase = elements.first % affine.period;
  const std::int64_t period =
      phase + elements.count <= affine.period ? elements.count : std::gcd(affine.period, phase);
  const bool repeats = affine.period * size < elements.count;
  if (repeats && elements.first % (affine.period * size) == 0) return affine;

  const TensorInfo info{affine.scale.dtype(),
                        {divide_up(repeats ? affine.period * size : elements.count, period)}};
  Affine part{Tensor(info), Tensor(info), period};
  for (std::int64_t i = 0; i < info.shape[0]; ++i) {
    const std::int64_t entry = (elements.first + i * period) / affine.period % size;
    part.scale.set_bits(i, affine.scale.bits(entry));
    part.bias.set_bits(i, affine.bias.bits(entry));
  }
  return part;
}

std::vector<double> rotated(const std::vector<double>& values, Range rows) {
  std::vector<double> result(std::min(std::ssize(values), rows.count));
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = values[(rows.first + i) % values.size()];
  return result;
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
    part.means = rotated(problem.means, {tile.first[0], part.outer});
    part.variances = rotated(problem.variances, {tile.first[0], part.outer});
    if (problem.affine) {
      const std::int64_t first = box_in(space, 1, tile.first, tile.extents).offset;
      part.affine = affine_from(*problem.affine, {first, product(tile.extents)});
    }
    std::vector<Region> reads{tile_of(operands.reads[0], space, size_of(problem.dtype), tile)};
    const auto totals_of = problem.kind == NormalizeProblem::Kind::local_response ? tile_of : lines_of;
    if (totals) reads.push_back(totals_of(*totals, space, total_bytes(problem), tile));
    return shard_of(part, reads, {tile_of(operands.writes[0], space, size_of(problem.result), tile)});
  };
  Tiling tiling{.space = space, .shard = shard, .in_order = problem.affine.has_value()};
  if (totals || !problem.means.empty()) return tiling;
  const std::int64_t rows = problem.inner == 1 ? aligned_rows(problem.length * size_of(problem.dtype)) : 1;
  tiling.least = {rows, problem.length, tiling.in_order ? problem.inner : aligned_elements};
  return tiling;
}

}  // namespace

void add_stages(const NormalizeProblem& problem, const Operands& operands, Sharder& sharder) {
  const Tiling intact = normalize_tiling(problem, operands, std::nullopt);
  if (!problem.means.empty()) return void(sharder.add(intact));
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
