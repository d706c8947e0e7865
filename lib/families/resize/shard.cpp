#include <algorithm>

#include "families/resize/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

Shard resize_shard(const ResizeProblem& problem, const Operands& operands, const Shape& space,
                   const Tile& tile) {
  ResizeProblem part{
      {problem.input.dtype, tile.extents}, {}, problem.interpolate, problem.outside, problem.truncates};
  Shape first = tile.first;
  std::int64_t taps = 0;
  for (const ResizeAxis& whole : problem.axes) {
    const std::int64_t inputs = problem.input.shape[whole.axis];
    const std::int64_t from = tile.first[whole.axis] * whole.taps;
    const std::int64_t to = from + tile.extents[whole.axis] * whole.taps;
    ResizeAxis axis{whole.axis,
                    whole.taps,
                    {whole.positions.begin() + from, whole.positions.begin() + to},
                    {whole.weights.begin() + from, whole.weights.begin() + to},
                    static_cast<double>(whole.outputs()) / static_cast<double>(inputs)};
    // Outputs that all lie outside the input still get one position of it.
    const std::int64_t high = std::max<std::int64_t>(std::ranges::max(axis.positions), 0);
    std::int64_t low = high;
    for (const std::int64_t position : axis.positions) low = position < 0 ? low : std::min(low, position);
    for (std::int64_t& position : axis.positions) position -= position < 0 ? 0 : low;
    first[whole.axis] = low;
    part.input.shape[whole.axis] = high + 1 - low;
    part.axes.push_back(std::move(axis));
    taps += to - from;
  }
  const int size = size_of(problem.input.dtype);
  const Region read{operands.reads[0], box_in(problem.input.shape, size, first, part.input.shape)};
  Shard shard = shard_of(std::move(part), {read}, {tile_of(operands.writes[0], space, size, tile)});
  shard.host_bytes = taps * std::int64_t{sizeof(std::int64_t) + sizeof(double)};
  return shard;
}

}  // namespace

void add_stages(const ResizeProblem& problem, const Operands& operands, Sharder& sharder) {
  Shape space = problem.input.shape;
  for (const ResizeAxis& axis : problem.axes) space[axis.axis] = axis.outputs();
  const auto shared = std::make_shared<const ResizeProblem>(problem);
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return resize_shard(*shared, operands, space, tile); }});
}

}  // namespace tensorop
