#include "families/attention/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {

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
