#include "families/resize/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

Shard resize_shard(const ResizeProblem& problem, const Operands& operands, const Shape& space,
                   const Tile& tile) {
  ResizeProblem part = problem;
  part.input.shape = tile.extents;
  Shape first = tile.first;
  for (ResizeAxis& axis : part.axes) {
    axis.outputs = {tile.first[axis.axis], tile.extents[axis.axis]};
    const Range inputs = axis.inputs_of(axis.outputs);
    axis.first_input = first[axis.axis] = inputs.first;
    part.input.shape[axis.axis] = inputs.count;
  }
  const int size = size_of(problem.input.dtype);
  const Region read{operands.reads[0], box_in(problem.input.shape, size, first, part.input.shape)};
  return shard_of(std::move(part), {read}, {tile_of(operands.writes[0], space, size, tile)});
}

}  // namespace

void add_stages(const ResizeProblem& problem, const Operands& operands, Sharder& sharder) {
  Shape space = problem.input.shape;
  for (const ResizeAxis& axis : problem.axes) space[axis.axis] = axis.outputs.count;
  const auto shared = std::make_shared<const ResizeProblem>(problem);
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return resize_shard(*shared, operands, space, tile); }});
}

}  // namespace tensorop
