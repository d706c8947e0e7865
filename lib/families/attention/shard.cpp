#include "families/attention/problem.hpp"
#include "families/copy/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// A tile is some sequences and key heads, with all their positions. It reads packed queries, keys and values
// apart.
Shard cache_shard(const CacheUpdateProblem& problem, const Operands& operands, const Tile& tile) {
  const std::int64_t sharing = problem.heads / problem.kv_heads;
  const std::int64_t element_bytes = size_of(problem.dtype);
  CacheUpdateProblem part = problem;
  part.batch = tile.extents[0];
  part.kv_heads = tile.extents[1];
  part.heads = part.kv_heads * sharing;
  part.is_packed = false;
  // Of [batch, positions, heads, size], where the tile's heads are counted from `start`.
  const auto fresh = [&](ValueId store, std::int64_t heads, std::int64_t start, std::int64_t for_each_key) {
    return Region{store, box_in({problem.batch, problem.positions, heads}, problem.head_size * element_bytes,
                                {tile.first[0], 0, start + tile.first[1] * for_each_key},
                                {part.batch, problem.positions, part.kv_heads * for_each_key})};
  };
  const auto cache = [&](ValueId store, std::int64_t capacity) {
    return tile_of(store, {problem.batch, problem.kv_heads}, capacity * problem.head_size * element_bytes,
                   tile);
  };
  const auto sequences = [&](ValueId store, std::int64_t bytes) {
    return Region{store, {tile.first[0] * bytes, part.batch * bytes}};
  };

  auto next = operands.reads.begin();
  std::vector<Region> reads;
  std::int64_t start = 0;
  for (const std::int64_t for_each_key : Shape{sharing, 1, 1}) {
    const std::int64_t heads = problem.kv_heads * for_each_key;
    reads.push_back(problem.is_packed
                        ? fresh(*next, problem.heads + 2 * problem.kv_heads, start, for_each_key)
                        : fresh(*next++, heads, 0, for_each_key));
    start += heads;
  }
  if (problem.is_packed) ++next;
  reads.push_back(sequences(*next++, size_of(DType::i32)));
  for (int i = 0; i < 2 && problem.past_capacity > 0 && !problem.in_place; ++i)
    reads.push_back(cache(*next++, problem.past_capacity));
  // Without ids, a key's row is its place in the cache.
  if (problem.position_ids == 0) part.angle_rows = std::min(problem.angle_rows, problem.capacity);
  for (int i = 0; i < 2 && problem.rotated > 0; ++i)
    reads.push_back({*next++, {0, part.angle_rows * problem.rotated / 2 * element_bytes}});
  if (problem.position_ids > 0) {
    constexpr std::int64_t id_bytes = sizeof(std::int64_t);
    part.position_ids = problem.is_first ? 1 : part.batch * problem.positions;
    reads.push_back(problem.is_first ? Region{*next, {0, id_bytes}}
                                     : sequences(*next, problem.positions * id_bytes));
  }

  Shard shard = shard_of(
      part, reads,
      {fresh(operands.writes[0], problem.heads, 0, sharing), cache(operands.writes[1], problem.capacity),
       cache(operands.writes[2], problem.capacity), sequences(operands.writes[3], size_of(DType::i64))});
  // A shard stores all of its cache, so that must first hold the past.
  for (int output = 1; output <= 2 && problem.in_place; ++output) {
    const TensorInfo past{problem.dtype, {shard.writes[output].box.bytes() / element_bytes}};
    shard.work.steps.insert(shard.work.steps.begin(), {paste_of_whole(past),
                                                       {ValueId::input(static_cast<int>(shard.reads.size()))},
                                                       {ValueId::output(output)}});
    shard.reads.push_back(shard.writes[output]);
  }
  return shard;
}

}  // namespace

void add_stages(const CacheUpdateProblem& problem, const Operands& operands, Sharder& sharder) {
  sharder.add(
      {.space = {problem.batch, problem.kv_heads}, .shard = std::bind_front(cache_shard, problem, operands)});
}

// Sequences, key heads and queries are independent. A shard has all the keys of its heads.
void add_stages(const AttentionProblem& problem, const Operands& operands, Sharder& sharder) {
  const auto shard = [=](const Tile& tile) {
    AttentionProblem part = problem;
    part.batch = tile.extents[0];
    part.kv_heads = tile.extents[1];
    part.queries = tile.extents[2];
    part.past += tile.first[2];
    const Shape all{problem.batch, problem.kv_heads * problem.sharing, problem.queries};
    const Shape first{tile.first[0], tile.first[1] * problem.sharing, tile.first[2]};
    const Shape own{part.batch, part.kv_heads * problem.sharing, part.queries};
    const auto region = [&](ValueId value, std::array<Shape, 3> box, std::int64_t bytes, bool heads_last) {
      for (Shape& shape : box) {
        if (heads_last) std::swap(shape[1], shape[2]);
      }
      return Region{value, box_in(box[0], bytes, box[1], box[2])};
    };
    const std::array<Shape, 3> of_keys{Shape{problem.batch, problem.kv_heads, problem.keys},
                                       {tile.first[0], tile.first[1], 0},
                                       {part.batch, part.kv_heads, problem.keys}};
    const std::int64_t key_bytes = problem.head_size * size_of(problem.dtype);
    const std::int64_t value_bytes = problem.value_size * size_of(problem.dtype);
    std::vector<Region> reads{region(operands.reads[0], {all, first, own}, key_bytes, problem.q_heads_last),
                              region(operands.reads[1], of_keys, key_bytes, problem.kv_heads_last),
                              region(operands.reads[2], of_keys, value_bytes, problem.kv_heads_last)};
    if (problem.mask) {
      std::array<Shape, 3> box{all, first, own};
      for (std::size_t axis = 0; axis < all.size(); ++axis) {
        if (problem.mask->shape.at(axis) == 1) {
          box[0][axis] = box[2][axis] = 1;
          box[1][axis] = 0;
        }
        part.mask->shape.at(axis) = box[2][axis];
      }
      reads.push_back(
          region(operands.reads[3], box, problem.mask->shape[3] * size_of(problem.mask->dtype), false));
    }
    if (problem.has_sinks)
      reads.push_back(
          {operands.reads[reads.size()], box_in({all[1]}, size_of(problem.dtype), {first[1]}, {own[1]})});
    if (problem.has_lengths)
      reads.push_back({operands.reads.back(), box_in({problem.batch}, 8, {first[0]}, {own[0]})});
    return shard_of(part, reads,
                    {region(operands.writes[0], {all, first, own}, value_bytes, problem.q_heads_last)});
  };
  // With lengths, a query's position follows from how many there are.
  sharder.add({.space = {problem.batch, problem.kv_heads, problem.queries},
               .least = {1, 1, problem.has_lengths ? problem.queries : 1},
               .shard = shard});
}

}  // namespace tensorop
