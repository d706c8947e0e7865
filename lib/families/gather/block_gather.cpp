// A tiling's space is the decoded table, with the indices in a row in place of the axis that they name.

#include "families/gather/block_gather.hpp"

#include "plan/sharder.hpp"

namespace tensorop {
namespace {

Shape gathered_space(const BlockDecoding& form) {
  Shape space = form.shape;
  space[form.gather_axis] = form.indices.value().elements();
  return space;
}

// How many codes or zero points an element holds.
std::int64_t codes_in_element(const BlockDecoding& form) {
  return form.codes.dtype == DType::u8 ? 8 / form.bits : 1;
}

// Narrows the form to a tile, with `rows` along the gathered axis. Returns the regions of its tables.
std::vector<Region> narrow_tables(BlockDecoding& form, const Operands& operands, const Tile& tile,
                                  const BoxAxis& rows) {
  form.shape = tile.extents;
  form.shape[form.gather_axis] = rows.extent;
  Shape first = tile.first;
  first[form.gather_axis] = 0;
  std::vector<Region> regions;
  // One element of the table serves `positions` along the quantised axis.
  const auto narrow = [&](TensorInfo& table, std::int64_t positions) {
    const Shape strides = dense_strides(table.shape);
    std::vector<BoxAxis> axes;
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const std::int64_t served = axis == form.axis ? positions : 1;
      table.shape[axis] = divide_up(form.shape[axis], served);
      offset += first[axis] / served * strides[axis];
      axes.push_back({table.shape[axis], strides[axis], axis == form.gather_axis ? rows.positions : nullptr});
    }
    regions.push_back({operands.reads[regions.size()], strided_box(size_of(table.dtype), offset, axes)});
  };
  narrow(form.codes, codes_in_element(form));
  narrow(form.scales, form.block);
  if (form.zero_points) narrow(*form.zero_points, form.block * codes_in_element(form));
  return regions;
}

// Reads all of the gathered axis; or with `only_named`, the rows that the tile's indices name, in their
// order.
Shard block_gather_shard(const BlockDecoding& form, const Operands& operands, bool only_named,
                         const Tile& tile) {
  const std::size_t axis = form.gather_axis;
  const std::int64_t extent = form.shape[axis];
  const Shape space = gathered_space(form);
  const TensorInfo own{form.indices.value().dtype, {tile.extents[axis]}};
  const Region indices{operands.reads.back(),
                       box_in({space[axis]}, size_of(own.dtype), {tile.first[axis]}, own.shape)};
  BoxAxis rows{only_named ? own.elements() : extent};
  if (only_named && tile.read != nullptr) {
    Tensor named(own);
    (*tile.read)(indices, named.bytes());
    Shape positions(rows.extent);
    for (std::int64_t i = 0; i < rows.extent; ++i)
      positions[i] = modulo(to_signed(own.dtype, named.bits(i)), extent);
    rows.positions = std::make_shared<const Shape>(std::move(positions));
  }
  BlockDecoding part = form;
  part.indices = only_named ? std::nullopt : std::optional(own);
  std::vector<Region> reads = narrow_tables(part, operands, tile, rows);
  if (!only_named) reads.push_back(indices);
  Shard shard =
      shard_of(part.problem(), reads, {tile_of(operands.writes[0], space, size_of(form.scales.dtype), tile)});
  // The same before the indices are known.
  shard.host_bytes = only_named ? own.bytes() + rows.extent * std::int64_t{sizeof(std::int64_t)} : 0;
  return shard;
}

}  // namespace

std::vector<Choice> choices(const BlockGatherProblem& problem, const Features& features) {
  return choices(problem.form.problem(), features);
}

void emit(const BlockGatherProblem& problem, const Choice& choice, Destination& to) {
  emit(problem.form.problem(), choice, to);
}

void add_stages(const BlockGatherProblem& problem, const Operands& operands, Sharder& sharder) {
  const BlockDecoding& form = problem.form;
  // Along the quantised axis, a position shares its byte and its scale with its neighbours.
  const bool can_name_rows = form.axis != form.gather_axis;
  Shape least(form.shape.size(), 1);
  if (can_name_rows) least[form.axis] = form.block * codes_in_element(form);
  const auto tiling = [&](bool only_named) {
    return Tiling{.space = gathered_space(form),
                  .least = least,
                  .shard = std::bind_front(block_gather_shard, form, operands, only_named)};
  };
  if (!can_name_rows || !sharder.add_unless_dear(tiling(false), tiling(true)))
    sharder.add(tiling(can_name_rows));
}

}  // namespace tensorop
