#include "families/reduce/shard.hpp"
#include "families/gather/problem.hpp"
#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;

constexpr std::int64_t position_bytes = 8;

Shape space_of(const ReduceProblem& problem) {
  return {problem.outer, problem.length, problem.inner};
}

std::int64_t terms_of(const ReduceProblem& problem) {
  return problem.unsharded ? problem.unsharded->terms : problem.length;
}

ReducerKernel code_of(const ReduceProblem& problem) {
  return {problem.reducer, problem.dtype, terms_of(problem)};
}

std::int64_t input_bytes(const ReduceProblem& problem) {
  return problem.merges ? code_of(problem).accumulator_bytes() : size_of(problem.dtype);
}

ReduceProblem on_tile(ReduceProblem problem, const Tile& tile) {
  problem.outer = tile.extents[0];
  problem.length = tile.extents[1];
  problem.inner = tile.extents[2];
  return problem;
}

Tiling intact_tiling(ReduceProblem problem, const Operands& operands) {
  problem.unsharded = Unsharded{problem.outer, terms_of(problem), problem.inner};
  const Shape space = space_of(problem);
  const std::int64_t size = input_bytes(problem);
  const ReducerKernel code = code_of(problem);
  const int result_size = problem.reducer.partial ? code.accumulator_bytes() : size_of(code.result());
  const auto shard = [=](const Tile& tile) {
    std::vector<Region> writes{lines_of(operands.writes[0], space, result_size, tile)};
    if (operands.writes.size() > 1) {
      writes.push_back(lines_of(operands.writes[1], space, position_bytes, tile));
      writes.back().rebase = index_rebase(space, tile.first, tile.extents);
    }
    return shard_of(on_tile(problem, tile), {tile_of(operands.reads[0], space, size, tile)}, writes);
  };
  const std::int64_t rows = problem.inner == 1 ? aligned_rows(problem.length * size) : 1;
  return {.space = space, .least = {rows, problem.length, aligned_elements}, .shard = shard};
}

// Writes each part's extreme element and its position, which may be beyond an accumulator's 32 bits.
Tiling candidate_tiling(const ReduceProblem& problem, ValueId input, ValueId values, ValueId positions) {
  const Shape space = space_of(problem);
  const int size = size_of(problem.dtype);
  const auto shard = [=](const Tile& tile) {
    const ReduceProblem part = on_tile(problem, tile);
    Shard both =
        shard_of(part, {tile_of(input, space, size, tile)},
                 {part_of(values, space, size, tile), part_of(positions, space, position_bytes, tile)});
    if (problem.reducer.kind == ReducerKind::max_with_index) {
      both.writes[1].rebase = index_rebase(space, tile.first, tile.extents);
      return both;
    }
    ReduceProblem extreme = part;
    extreme.reducer = {problem.reducer.kind == ReducerKind::arg_max ? ReducerKind::max : ReducerKind::min};
    both.work.steps = {step_on(extreme, 1, 1), {part, {ValueId::input(0)}, {ValueId::output(1)}}};
    both.writes[1].rebase = [first = tile.first[1]](std::int64_t position) { return first + position; };
    return both;
  };
  return {.space = space, .least = {1, shortest_part, 1}, .shard = shard, .counted_axis = 1};
}

// Finds the winning part of each line, and then picks that part's candidates.
void add_search_stages(const ReduceProblem& problem, const Operands& operands, Sharder& sharder) {
  const ValueId values = sharder.next_temporary();
  const ValueId positions = sharder.next_temporary(1);
  const Tiling split = candidate_tiling(problem, operands.reads[0], values, positions);
  if (sharder.add_unless_dear(intact_tiling(problem, operands), split)) return;
  const std::int64_t parts = divide_up(problem.length, sharder.add(split)[1]);
  const std::int64_t lines = problem.outer * problem.inner;
  sharder.add_temporary(lines * parts * size_of(problem.dtype));
  sharder.add_temporary(lines * parts * position_bytes);

  const ValueId winners = sharder.add_temporary(lines * position_bytes);
  const Reducer search{
      .kind = problem.reducer.kind == ReducerKind::arg_min ? ReducerKind::arg_min : ReducerKind::arg_max,
      .last = problem.reducer.last};
  add_stages(ReduceProblem{problem.dtype, search, problem.outer, parts, problem.inner}, {{values}, {winners}},
             sharder);
  const auto pick = [&](ValueId candidates, std::int64_t size, ValueId output) {
    const std::vector<GatherAxis> axes{{problem.outer, parts * problem.inner, problem.inner},
                                       {problem.inner, 1, 1}};
    add_stages(GatherProblem{size, lines * parts, position_bytes, axes, parts, problem.inner},
               {{candidates, winners}, {output}}, sharder);
  };
  pick(positions, position_bytes, operands.writes.back());
  if (operands.writes.size() > 1) pick(values, size_of(problem.dtype), operands.writes[0]);
}

// One reduced axis after the other, with accumulators in between.
void add_stages_in_turn(const ReduceProblem& problem, const Operands& operands, Sharder& sharder) {
  ReduceProblem next = problem;
  next.further.clear();
  next.reducer.partial = true;
  next.unsharded = Unsharded{.terms = problem.length};
  for (const auto& extents : problem.further) next.unsharded->terms *= extents[1];
  ValueId source = operands.reads[0];
  for (const auto& [outer, length, inner] : problem.further) {
    const ValueId target = sharder.add_temporary(next.outer * next.inner * code_of(next).accumulator_bytes());
    add_stages(next, {{std::exchange(source, target)}, {target}}, sharder);
    next = {problem.dtype, next.reducer, outer, length, inner, {}, next.unsharded, true};
  }
  next.reducer = problem.reducer;
  add_stages(next, {{source}, operands.writes}, sharder);
}

}  // namespace

Tiling partial_tiling(const ReduceProblem& problem, ValueId input, ValueId partials) {
  const Shape space = space_of(problem);
  const auto shard = [=, size = input_bytes(problem),
                      total_size = code_of(problem).accumulator_bytes()](const Tile& tile) {
    ReduceProblem part = on_tile(problem, tile);
    part.reducer.partial = true;
    part.unsharded = Unsharded{part.outer, terms_of(problem), part.inner};
    return shard_of(part, {tile_of(input, space, size, tile)}, {part_of(partials, space, total_size, tile)});
  };
  return {.space = space, .least = {1, shortest_part, 1}, .shard = shard, .counted_axis = 1};
}

void add_stages(const ReduceProblem& problem, const Operands& operands, Sharder& sharder) {
  if (!problem.further.empty()) return add_stages_in_turn(problem, operands, sharder);
  if (problem.length <= shortest_part) return void(sharder.add(intact_tiling(problem, operands)));
  if (problem.reducer.kind == ReducerKind::max_with_index || code_of(problem).gives_position())
    return add_search_stages(problem, operands, sharder);

  const Tiling split = partial_tiling(problem, operands.reads[0], sharder.next_temporary());
  if (sharder.add_unless_dear(intact_tiling(problem, operands), split)) return;
  ReduceProblem merge = problem;
  merge.length = divide_up(problem.length, sharder.add(split)[1]);
  merge.unsharded = Unsharded{.terms = terms_of(problem)};
  merge.merges = true;
  const ValueId partials = sharder.add_temporary(product(space_of(merge)) * input_bytes(merge));
  add_stages(merge, {{partials}, operands.writes}, sharder);
}

}  // namespace tensorop
