#include "families/window/shard.hpp"

#include <algorithm>

#include "families/window/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

Shard window_shard(const WindowProblem& problem, const Operands& operands, const Shape& space,
                   const Tile& tile) {
  WindowProblem part = problem;
  part.planes = tile.extents.front();
  part.channels = tile.extents.back();
  Shape input = space;
  Shape first = tile.first;
  Shape extents = tile.extents;
  for (std::size_t i = 1; i <= problem.axes.size(); ++i) {
    const Halo halo = halo_of(problem.axes[i - 1], {tile.first[i], tile.extents[i]});
    part.axes[i - 1] = halo.axis;
    input[i] = problem.axes[i - 1].input;
    first[i] = halo.first;
    extents[i] = halo.axis.input;
  }
  const Region read{operands.reads[0], box_in(input, size_of(problem.dtype), first, extents)};
  std::vector<Region> writes{
      tile_of(operands.writes[0], space, size_of(problem.reducer.result.value_or(problem.dtype)), tile)};
  if (operands.writes.size() > 1) {
    for (Shape* shape : {&input, &first, &extents}) {
      if (problem.column_major_indices) std::reverse(shape->begin() + 1, shape->end() - 1);
    }
    writes.push_back(tile_of(operands.writes[1], space, size_of(DType::i64), tile));
    writes.back().rebase = index_rebase(input, first, extents);
  }
  return shard_of(part, {read}, writes);
}

}  // namespace

Halo halo_of(const WindowAxis& axis, Range outputs) {
  if (outputs.count == axis.output) return {axis};
  const std::int64_t low = outputs.first * axis.stride - axis.pad_before;
  const std::int64_t high = low + reach(axis, outputs.count);
  Halo halo{axis, std::clamp<std::int64_t>(low, 0, axis.input)};
  halo.axis.input = std::clamp<std::int64_t>(high, 0, axis.input) - halo.first;
  halo.axis.output = outputs.count;
  halo.axis.pad_before = std::max<std::int64_t>(-low, 0);
  halo.axis.pad_after = std::clamp<std::int64_t>(high - axis.input, 0, axis.pad_after);
  if (halo.axis.input > 0 || axis.input == 0) return halo;
  // A convolution's windows may all lie in the padding. They get one input position, beyond their reach.
  return {{1, outputs.count, axis.kernel, axis.stride, axis.dilation, high - low}, 0};
}

void add_stages(const WindowProblem& problem, const Operands& operands, Sharder& sharder) {
  if (const auto reduction = as_reduction(problem)) return add_stages(*reduction, operands, sharder);
  Shape space{problem.planes};
  for (const WindowAxis& axis : problem.axes) space.push_back(axis.output);
  space.push_back(problem.channels);
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return window_shard(problem, operands, space, tile); }});
}

}  // namespace tensorop
