#include <algorithm>
#include <numeric>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// The kernels take such steps faster than the host does.
constexpr std::int64_t longest_step_left_to_kernel = 32;

// One axis of a shard, and the source positions that it reads from `first` on.
struct AxisShard {
  CopyAxis axis;
  std::int64_t first = 0;
  std::shared_ptr<const Shape> positions;
};

AxisShard shard_axis(const CopyAxis& axis, Border border, std::int64_t first, std::int64_t extent) {
  if (extent == axis.extent) return {axis};
  const std::int64_t low = std::clamp<std::int64_t>(first - axis.pad_before, 0, axis.source_extent);
  const std::int64_t high = std::clamp<std::int64_t>(first + extent - axis.pad_before, 0, axis.source_extent);
  if (border == Border::constant || high - low == extent) {
    const std::int64_t before = high > low ? low + axis.pad_before - first : 0;
    return {{extent, axis.source_stride, high - low, before}, low};
  }
  // Such a border may reach anywhere on the axis.
  Shape positions(extent);
  for (std::int64_t i = 0; i < extent; ++i) positions[i] = source_position(axis, border, first + i);
  return {{extent, axis.source_stride, extent, 0}, 0, std::make_shared<const Shape>(std::move(positions))};
}

// The source's box keeps the source's order, so that reversing and transposing are left to the kernel.
Shard copy_shard(const CopyProblem& problem, const Operands& operands, const Shape& space, const Tile& tile) {
  std::vector<AxisShard> cuts;
  std::vector<std::size_t> order;
  std::int64_t offset = problem.source_offset;
  bool empty = false;
  for (std::size_t i = 0; i < space.size(); ++i) {
    AxisShard& one =
        cuts.emplace_back(shard_axis(problem.axes[i], problem.border, tile.first[i], tile.extents[i]));
    empty = empty || one.axis.source_extent == 0;
    if (empty) continue;
    offset +=
        (one.positions && one.axis.extent == 1 ? one.positions->front() : one.first) * one.axis.source_stride;
    if (one.axis.source_extent == 1) one.axis.source_stride = 0;
    if (one.axis.source_stride != 0) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::abs(cuts[i].axis.source_stride); });

  CopyProblem part = problem;
  part.source_offset = 0;
  part.source_elements = empty ? 0 : 1;
  std::vector<BoxAxis> box;
  for (const std::size_t i : empty ? std::vector<std::size_t>() : order) {
    CopyAxis& axis = cuts[i].axis;
    BoxAxis taken{axis.source_extent, axis.source_stride, cuts[i].positions};
    axis.source_stride = part.source_elements;
    if (!taken.positions) {
      const bool reversed = taken.stride < 0;
      if (reversed) offset += taken.offset(taken.extent - 1);
      taken.stride = std::abs(taken.stride);
      if (box.empty() && taken.stride <= longest_step_left_to_kernel / problem.element_bytes) {
        axis.source_stride = taken.stride;
        taken = {taken.offset(taken.extent - 1) + 1, 1};
      }
      if (reversed) {
        part.source_offset += (axis.source_extent - 1) * axis.source_stride;
        axis.source_stride = -axis.source_stride;
      }
    }
    part.source_elements *= taken.extent;
    box.insert(box.begin(), taken);
  }
  for (std::size_t i = 0; i < cuts.size(); ++i) part.axes[i] = cuts[i].axis;
  return shard_of(part,
                  {{operands.reads[0], empty ? Box() : strided_box(problem.element_bytes, offset, box)}},
                  {tile_of(operands.writes[0], space, problem.element_bytes, tile)});
}

}  // namespace

void add_stages(const CopyProblem& problem, const Operands& operands, Sharder& sharder) {
  Shape space;
  for (const CopyAxis& axis : problem.axes) space.push_back(axis.extent);
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return copy_shard(problem, operands, space, tile); }});
}

// The target's box does the pasting, so the rest of the target never travels.
void add_stages(const PasteProblem& problem, const Operands& operands, Sharder& sharder) {
  const auto shard = [=](const Tile& tile) {
    const std::int64_t elements = product(tile.extents);
    Shape first = tile.first;
    for (std::size_t axis = 0; axis < first.size(); ++axis) first[axis] += problem.offset[axis];
    return shard_of(
        CopyProblem{problem.element_bytes, elements, 0, {{elements, 1, elements}}},
        {tile_of(operands.reads[0], problem.source, problem.element_bytes, tile)},
        {{operands.writes[0], box_in(problem.target, problem.element_bytes, first, tile.extents)}});
  };
  sharder.add({.space = problem.source, .shard = shard});
}

void add_stages(const JoinProblem& problem, const Operands& operands, Sharder& sharder) {
  const std::vector<PasteProblem> pastes = problem.pastes();
  for (std::size_t i = 0; i < pastes.size(); ++i)
    add_stages(pastes[i], {{operands.reads[i]}, operands.writes}, sharder);
}

}  // namespace tensorop
