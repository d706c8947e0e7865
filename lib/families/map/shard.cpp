#include "families/map/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {

void add_stages(const MapProblem& problem, const Operands& operands, Sharder& sharder) {
  const Shape& space = problem.output.shape;
  const auto shard = [=](const Tile& tile) {
    MapProblem part = problem;
    part.output.shape = tile.extents;
    std::vector<Region> reads;
    for (TensorInfo& input : part.inputs) {
      const Shape whole = input.shape;
      Shape first(whole.size());
      for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        if (whole[axis] == 1) continue;
        first[axis] = tile.first[axis + space.size() - whole.size()];
        input.shape[axis] = tile.extents[axis + space.size() - whole.size()];
      }
      reads.push_back(
          {operands.reads[reads.size()], box_in(whole, size_of(input.dtype), first, input.shape)});
    }
    return shard_of(part, reads, {tile_of(operands.writes[0], space, size_of(problem.output.dtype), tile)});
  };
  sharder.add({.space = space, .shard = shard});
}

}  // namespace tensorop
