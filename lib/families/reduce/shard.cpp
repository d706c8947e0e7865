#include "plan/sharder.hpp"
#include "families/reduce/reducers.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;

constexpr std::int64_t position_bytes = 8;

Shape space_of(const ReduceProblem& problem) {
  return {problem.outer, problem.length, problem.inner};
}

std::int64_t terms_of(const ReduceProblem& problem) {
  return problem.uncut ? problem.uncut->terms : problem.length;
}

ReducerCode code_of(const ReduceProblem& problem) {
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
  problem.uncut = Uncut{problem.outer, terms_of(problem), problem.inner};
  const Shape space = space_of(problem);
  const std::int64_t size = input_bytes(problem);
  const ReducerCode code = code_of(problem);
  const int result_size = problem.reducer.partial ? code.accumulator_bytes() : size_of(code.result());
  const auto piece = [=](const Tile& tile) {
    std::vector<Region> writes{lines_of(operands.writes[0], space, result_size, tile)};
    if (operands.writes.size() > 1) {
      writes.push_back(lines_of(operands.writes[1], space, position_bytes, tile));
      writes.back().rebase = index_rebase(space, tile.first, tile.extents);
    }
    return piece_of(on_tile(problem, tile), {tile_of(operands.reads[0], space, size, tile)}, writes);
  };
  const std::int64_t rows = problem.inner == 1 ? aligned_rows(problem.length * size) : 1;
  return {.space = space, .least = {rows, problem.length, aligned_elements}, .piece = piece};
}

// Writes each part's extreme element and its position, which may be beyond an accumulator's 32 bits.
Tiling candidate_tiling(const ReduceProblem& problem, StoreId input, StoreId values, StoreId positions) {
  const Shape space = space_of(problem);
  const int size = size_of(problem.dtype);
  const auto piece = [=](const Tile& tile) {
    const ReduceProblem part = on_tile(problem, tile);
    Piece both =
        piece_of(part, {tile_of(input, space, size, tile)},
                 {part_of(values, space, size, tile), part_of(positions, space, position_bytes, tile)});
    if (problem.reducer.kind == ReducerKind::max_with_index) {
      both.writes[1].rebase = index_rebase(space, tile.first, tile.extents);
      return both;
    }
    ReduceProblem extreme = part;
    extreme.reducer = {problem.reducer.kind == ReducerKind::arg_max ? ReducerKind::max : ReducerKind::min};
    both.work.steps = {{extreme, {0}, {0}}, {part, {0}, {1}}};
    both.writes[1].rebase = [first = tile.first[1]](std::int64_t position) { return first + position; };
    return both;
  };
  return {.space = space, .least = {1, shortest_part, 1}, .piece = piece, .counted_axis = 1};
}

// Finds the winning part of each line, and then picks that part's candidates.
void cut_search(const ReduceProblem& problem, const Operands& operands, Cutter& cutter) {
  const StoreId values = cutter.next_temporary();
  const StoreId positions = cutter.next_temporary(1);
  const Tiling split = candidate_tiling(problem, operands.reads[0], values, positions);
  if (cutter.add_unless_dear(intact_tiling(problem, operands), split)) return;
  const std::int64_t parts = divide_up(problem.length, cutter.add(split)[1]);
  const std::int64_t lines = problem.outer * problem.inner;
  cutter.add_temporary(lines * parts * size_of(problem.dtype));
  cutter.add_temporary(lines * parts * position_bytes);

  const StoreId winners = cutter.add_temporary(lines * position_bytes);
  const Reducer search{
      .kind = problem.reducer.kind == ReducerKind::arg_min ? ReducerKind::arg_min : ReducerKind::arg_max,
      .last = problem.reducer.last};
  cut(ReduceProblem{problem.dtype, search, problem.outer, parts, problem.inner}, {{values}, {winners}},
      cutter);
  const auto pick = [&](StoreId candidates, std::int64_t size, StoreId output) {
    const std::vector<GatherAxis> axes{{problem.outer, parts * problem.inner, problem.inner},
                                       {problem.inner, 1, 1}};
    cut(GatherProblem{size, lines * parts, position_bytes, axes, parts, problem.inner},
        {{candidates, winners}, {output}}, cutter);
  };
  pick(positions, position_bytes, operands.writes.back());
  if (operands.writes.size() > 1) pick(values, size_of(problem.dtype), operands.writes[0]);
}

// One reduced axis after the other, with accumulators in between.
void cut_in_turn(const ReduceProblem& problem, const Operands& operands, Cutter& cutter) {
  ReduceProblem next = problem;
  next.further.clear();
  next.reducer.partial = true;
  next.uncut = Uncut{.terms = problem.length};
  for (const auto& extents : problem.further) next.uncut->terms *= extents[1];
  StoreId source = operands.reads[0];
  for (const auto& [outer, length, inner] : problem.further) {
    const StoreId target = cutter.add_temporary(next.outer * next.inner * code_of(next).accumulator_bytes());
    cut(next, {{std::exchange(source, target)}, {target}}, cutter);
    next = {problem.dtype, next.reducer, outer, length, inner, {}, next.uncut, true};
  }
  next.reducer = problem.reducer;
  cut(next, {{source}, operands.writes}, cutter);
}

}  // namespace

Tiling partial_tiling(const ReduceProblem& problem, StoreId input, StoreId partials) {
  const Shape space = space_of(problem);
  const auto piece = [=, size = input_bytes(problem),
                      total_size = code_of(problem).accumulator_bytes()](const Tile& tile) {
    ReduceProblem part = on_tile(problem, tile);
    part.reducer.partial = true;
    part.uncut = Uncut{part.outer, terms_of(problem), part.inner};
    return piece_of(part, {tile_of(input, space, size, tile)}, {part_of(partials, space, total_size, tile)});
  };
  return {.space = space, .least = {1, shortest_part, 1}, .piece = piece, .counted_axis = 1};
}

void cut(const ReduceProblem& problem, const Operands& operands, Cutter& cutter) {
  if (!problem.further.empty()) return cut_in_turn(problem, operands, cutter);
  if (problem.length <= shortest_part) return void(cutter.add(intact_tiling(problem, operands)));
  if (problem.reducer.kind == ReducerKind::max_with_index || code_of(problem).gives_position())
    return cut_search(problem, operands, cutter);

  const Tiling split = partial_tiling(problem, operands.reads[0], cutter.next_temporary());
  if (cutter.add_unless_dear(intact_tiling(problem, operands), split)) return;
  ReduceProblem merge = problem;
  merge.length = divide_up(problem.length, cutter.add(split)[1]);
  merge.uncut = Uncut{.terms = terms_of(problem)};
  merge.merges = true;
  const StoreId partials = cutter.add_temporary(product(space_of(merge)) * input_bytes(merge));
  cut(merge, {{partials}, operands.writes}, cutter);
}

}  // namespace tensorop
