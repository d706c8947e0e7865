#include <algorithm>

#include "families/sample/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// The taps of a tile's boxes along axis 1 or 2 of the output.
std::vector<Tap> taps_in(const std::vector<Tap>& taps, const Shape& space, std::size_t axis,
                         const Tile& tile) {
  std::vector<Tap> result;
  for (std::int64_t box = tile.first[0]; box < tile.first[0] + tile.extents[0]; ++box) {
    const auto first = taps.begin() + box * space[axis] + tile.first[axis];
    result.insert(result.end(), first, first + tile.extents[axis]);
  }
  return result;
}

// Renumbers the taps by the positions that are in use, and returns those. There is at least one.
Shape compact(std::vector<Tap>& taps) {
  Shape used;
  for (const Tap& tap : taps) {
    if (tap.inside) used.insert(used.end(), {tap.low, tap.high});
  }
  if (used.empty()) used.push_back(0);
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (Tap& tap : taps) {
    for (std::int64_t* position : {&tap.low, &tap.high})
      *position = tap.inside ? std::ranges::lower_bound(used, *position) - used.begin() : 0;
  }
  return used;
}

// The shard's one image is made of the rows that its boxes read, in whichever image they lie.
Shard sample_shard(const SampleProblem& problem, const Operands& operands, const Shape& space,
                   const Tile& tile) {
  const Shape& image = problem.image.shape;
  SampleProblem part{{},
                     Shape(tile.extents[0]),
                     taps_in(problem.rows, space, 1, tile),
                     taps_in(problem.columns, space, 2, tile),
                     problem.interpolate,
                     problem.outside};
  for (std::int64_t line = 0; line < std::ssize(part.rows); ++line) {
    const std::int64_t top = problem.box_images[tile.first[0] + line / tile.extents[1]] * image[1];
    part.rows[line].low += top;
    part.rows[line].high += top;
  }
  const auto rows = std::make_shared<const Shape>(compact(part.rows));

  std::int64_t left = image[2] - 1;
  for (const Tap& tap : part.columns) left = tap.inside ? std::min({left, tap.low, tap.high}) : left;
  std::int64_t width = 1;
  for (Tap& tap : part.columns) {
    for (std::int64_t* position : {&tap.low, &tap.high}) {
      *position = tap.inside ? *position - left : 0;
      width = std::max(width, *position + 1);
    }
  }
  part.image = {problem.image.dtype, {1, std::ssize(*rows), width, tile.extents[3]}};
  const Box box =
      strided_box(size_of(problem.image.dtype), left * image[3] + tile.first[3],
                  {{std::ssize(*rows), image[2] * image[3], rows}, {width, image[3]}, {tile.extents[3], 1}});
  const auto tap_bytes = static_cast<std::int64_t>((part.rows.size() + part.columns.size()) * sizeof(Tap));
  Shard shard = shard_of(std::move(part), {{operands.reads[0], box}},
                         {tile_of(operands.writes[0], space, size_of(DType::f32), tile)});
  shard.host_bytes += tap_bytes;
  return shard;
}

}  // namespace

void add_stages(const SampleProblem& problem, const Operands& operands, Sharder& sharder) {
  const std::int64_t boxes = std::ssize(problem.box_images);
  const Shape space{boxes, std::ssize(problem.rows) / boxes, std::ssize(problem.columns) / boxes,
                    problem.image.shape[3]};
  const auto shared = std::make_shared<const SampleProblem>(problem);
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return sample_shard(*shared, operands, space, tile); }});
}

}  // namespace tensorop
