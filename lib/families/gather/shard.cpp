#include <algorithm>
#include <numeric>

#include "families/gather/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// A tiling's last axis is the bytes of a block; its other axes are the problem's.
Shape space_of(const GatherProblem& problem) {
  Shape space;
  for (const GatherAxis& axis : problem.axes) space.push_back(axis.extent);
  space.push_back(problem.block_bytes);
  return space;
}

// Packs the axes that move a tensor, in the order of their strides, and rewrites each stride to suit.
std::vector<BoxAxis> pack(std::vector<std::pair<std::int64_t, std::int64_t*>> extents_and_strides) {
  std::ranges::sort(extents_and_strides, {}, [](const auto& entry) { return *entry.second; });
  std::vector<BoxAxis> axes;
  std::int64_t packed = 1;
  for (const auto& [extent, stride] : extents_and_strides) {
    if (*stride == 0) continue;
    axes.insert(axes.begin(), {extent, std::exchange(*stride, packed)});
    packed *= extent;
  }
  return axes;
}

// The tile's own problem, with its indices packed; and their region.
std::pair<GatherProblem, Region> with_own_indices(GatherProblem problem, ValueId indices, const Tile& tile) {
  std::vector<std::pair<std::int64_t, std::int64_t*>> moves;
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < problem.axes.size(); ++i) {
    GatherAxis& axis = problem.axes[i];
    axis.extent = tile.extents[i];
    offset += tile.first[i] * axis.index_stride;
    moves.emplace_back(axis.extent, &axis.index_stride);
  }
  problem.block_bytes = tile.extents.back();
  const Region region{indices, strided_box(problem.index_bytes, offset, pack(moves))};
  return {problem, region};
}

Region data_region(const GatherProblem& problem, ValueId data, const Tile& tile,
                   std::vector<BoxAxis> blocks) {
  std::int64_t offset = tile.first.back();
  for (std::size_t i = 0; i < problem.axes.size(); ++i)
    offset += tile.first[i] * problem.axes[i].data_stride * problem.block_bytes;
  for (BoxAxis& axis : blocks) axis.stride *= problem.block_bytes;
  blocks.push_back({tile.extents.back(), 1});
  return {data, strided_box(1, offset, blocks)};
}

// Takes all of the indexed axis along.
Shard whole_axis_shard(const GatherProblem& problem, const Operands& operands, const Tile& tile) {
  auto [part, indices] = with_own_indices(problem, operands.reads[1], tile);
  std::vector<std::pair<std::int64_t, std::int64_t*>> moves{{part.indexed_extent, &part.indexed_stride}};
  for (GatherAxis& axis : part.axes) moves.emplace_back(axis.extent, &axis.data_stride);
  const Region data = data_region(problem, operands.reads[0], tile, pack(moves));
  part.data_blocks = data.box.bytes() / part.block_bytes;
  return shard_of(part, {data, indices}, {tile_of(operands.writes[0], space_of(problem), 1, tile)});
}

// For each block of the tile's output, the block of the data that it takes and its own number.
std::vector<std::pair<std::int64_t, std::int64_t>> blocks_taken(const GatherProblem& part,
                                                                const Region& region,
                                                                const RegionReader& read) {
  const DType type = part.index_bytes == 4 ? DType::i32 : DType::i64;
  Tensor indices(TensorInfo{type, {region.box.bytes() / part.index_bytes}});
  read(region, indices.bytes());
  std::int64_t count = 1;
  for (const GatherAxis& axis : part.axes) count *= axis.extent;
  std::vector<std::pair<std::int64_t, std::int64_t>> taken(count);
  for (std::int64_t number = 0; number < count; ++number) {
    std::int64_t block = 0;
    std::int64_t at = 0;
    std::int64_t rest = number;
    for (std::size_t i = part.axes.size(); i-- > 0; rest /= part.axes[i].extent) {
      block += rest % part.axes[i].extent * part.axes[i].data_stride;
      at += rest % part.axes[i].extent * part.axes[i].index_stride;
    }
    const std::int64_t index = to_signed(type, indices.bits(at));
    taken[number] = {block + (index < 0 ? index + part.indexed_extent : index) * part.indexed_stride, number};
  }
  return taken;
}

// Reads only the blocks that the indices name, in the order of the file, and renumbers the indices to suit.
Shard named_blocks_shard(const GatherProblem& problem, const Operands& operands, const Tile& tile) {
  // For the list, the sorting, and the indices before and after.
  constexpr std::int64_t host_bytes_a_block = 40;
  const auto [part, indices] = with_own_indices(problem, operands.reads[1], tile);
  const std::int64_t count = product(tile.extents) / part.block_bytes;
  Region order{.box = {0, count * size_of(DType::i32)}};
  BoxAxis blocks{count, std::max<std::int64_t>(problem.data_blocks / count, 1)};
  if (tile.read != nullptr) {
    auto taken = blocks_taken(part, indices, *tile.read);
    std::ranges::sort(taken);
    Shape positions;
    order.table.emplace(TensorInfo{DType::i32, {count}});
    for (const auto& [block, number] : taken) {
      if (positions.empty() || positions.back() != block) positions.push_back(block);
      order.table->set_bits(number, positions.size() - 1);
    }
    blocks = {std::ssize(positions), 1};
    blocks.positions = std::make_shared<const Shape>(std::move(positions));
  }
  Shard shard = shard_of(GatherProblem{part.block_bytes, blocks.extent, 4, {{count, 0, 1}}, blocks.extent, 1},
                         {data_region(problem, operands.reads[0], tile, {blocks}), order},
                         {tile_of(operands.writes[0], space_of(problem), 1, tile)});
  shard.host_bytes = count * host_bytes_a_block;
  return shard;
}

}  // namespace

void add_stages(const GatherProblem& problem, const Operands& operands, Sharder& sharder) {
  Shape least(problem.axes.size(), 1);
  least.push_back(aligned_elements);
  const auto tiling = [&](auto shard) {
    return Tiling{
        .space = space_of(problem), .least = least, .shard = std::bind_front(shard, problem, operands)};
  };
  if (!sharder.add_unless_dear(tiling(whole_axis_shard), tiling(named_blocks_shard)))
    sharder.add(tiling(named_blocks_shard));
}

}  // namespace tensorop
