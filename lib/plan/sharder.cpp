#include "plan/sharder.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "plan/if_supported.hpp"

namespace tensorop {
namespace {

// A split reads its input up to twice, and rounds differently from the uncut run.
constexpr double dearest_intact = 3;

// Edges are not typical: they have less halo, and padding.
Tile middle_tile(const Shape& space, const Shape& grid) {
  Tile tile{{}, grid, grid};
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    tile.first.push_back((space[axis] / grid[axis] - 1) / 2 * grid[axis]);
  return tile;
}

double cost_of_all(const Piece& piece, const Shape& space, const Shape& grid) {
  double cost = 0;
  for (const Region& region : piece.reads) cost += cost_of(region.box);
  for (const Region& region : piece.writes) cost += cost_of(region.box);
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    cost *= static_cast<double>(space[axis]) / static_cast<double>(grid[axis]);
  return cost;
}

bool fits(const FitCheck& check, const Piece& piece, std::size_t step) {
  return is_supported([&] { check(piece, step); });
}

// The outermost axis along which a tile can be halved.
std::optional<std::size_t> axis_to_halve(const Tiling& tiling, const Tile& tile) {
  for (std::size_t axis = 0; axis < tile.extents.size(); ++axis) {
    if (tile.extents[axis] > tiling.least[axis] && axis != tiling.counted_axis) return axis;
  }
  return std::nullopt;
}

void visit_halving(const Stage& stage, Tile tile, const FitCheck& check,
                   const std::function<void(Piece)>& visit) {
  const std::optional<std::size_t> axis = axis_to_halve(stage.tiling, tile);
  if (Piece piece = stage.tiling.piece(tile); !axis || fits(check, piece, stage.step))
    return visit(std::move(piece));
  const std::int64_t extent = tile.extents[*axis];
  const std::int64_t half = round_up(extent / 2, stage.tiling.least[*axis]);
  tile.extents[*axis] = half;
  visit_halving(stage, tile, check, visit);
  tile.first[*axis] += half;
  tile.extents[*axis] = extent - half;
  visit_halving(stage, tile, check, visit);
}

}  // namespace

// Doubles the tile along whichever axis saves most, for as long as one fits. That finds long runs for a map,
// little halo for a pool, and squares for a transpose or a product.
Stage Cutter::grow(Tiling tiling) const {
  const Shape& space = tiling.space;
  tiling.least.resize(space.size(), 1);
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    tiling.least[axis] = std::min(tiling.least[axis], space[axis]);
  if (tiling.most.empty()) tiling.most = space;
  Stage stage{tiling, tiling.least, step_};
  const Piece smallest = stage.sample();
  check_(smallest, step_);
  stage.cost = cost_of_all(smallest, space, stage.grid);

  for (bool grown = true; grown;) {
    std::multimap<double, std::pair<Shape, Piece>> larger;
    for (std::size_t axis = space.size(); axis-- > 0;) {
      if (stage.grid[axis] == tiling.most[axis]) continue;
      Shape grid = stage.grid;
      grid[axis] = std::min(2 * grid[axis], tiling.most[axis]);
      Piece piece = tiling.piece(middle_tile(space, grid));
      const double cost = cost_of_all(piece, space, grid);
      larger.emplace(cost, std::pair(grid, std::move(piece)));
      if (tiling.in_order) break;
    }
    const auto best = std::ranges::find_if(
        larger, [&](const auto& entry) { return fits(check_, entry.second.second, step_); });
    grown = best != larger.end();
    if (grown) std::tie(stage.cost, stage.grid) = std::pair(best->first, best->second.first);
  }
  return stage;
}

Shape Cutter::add(Tiling tiling) {
  return cutting_.stages.emplace_back(grow(std::move(tiling))).grid;
}

bool Cutter::add_unless_dear(Tiling intact, const Tiling& split) {
  std::optional<Stage> stage = if_supported([&] { return grow(std::move(intact)); });
  if (!stage) return false;
  const std::optional<Stage> rival = if_supported([&] { return grow(split); });
  if (rival && stage->cost > dearest_intact * rival->cost) return false;
  cutting_.stages.push_back(std::move(*stage));
  return true;
}

StoreId Cutter::next_temporary(int ahead) const {
  return {StoreId::Kind::temporary, static_cast<int>(cutting_.temporaries.size()) + ahead};
}

StoreId Cutter::add_temporary(std::int64_t bytes) {
  const StoreId store = next_temporary();
  cutting_.temporaries.push_back(bytes);
  return store;
}

Piece piece_of(Problem problem, std::vector<Region> reads, std::vector<Region> writes) {
  Step step{std::move(problem), std::vector<int>(reads.size()), std::vector<int>(writes.size())};
  std::iota(step.reads.begin(), step.reads.end(), 0);
  std::iota(step.writes.begin(), step.writes.end(), 0);
  Piece piece{{}, std::move(reads), std::move(writes)};
  piece.work.steps.push_back(std::move(step));
  for (const Region& region : piece.reads) {
    for (const BoxAxis& axis : region.box.axes)
      piece.host_bytes += axis.positions ? axis.extent * std::int64_t{sizeof(std::int64_t)} : 0;
  }
  return piece;
}

Region tile_of(StoreId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
  return {store, box_in(space, element_bytes, tile.first, tile.extents)};
}

Region part_of(StoreId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
  return {store, box_in({space[0], divide_up(space[1], tile.grid[1]), space[2]}, element_bytes,
                        {tile.first[0], tile.first[1] / tile.grid[1], tile.first[2]},
                        {tile.extents[0], 1, tile.extents[2]})};
}

Region lines_of(StoreId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
  return {store, box_in({space[0], space[2]}, element_bytes, {tile.first[0], tile.first[2]},
                        {tile.extents[0], tile.extents[2]})};
}

std::int64_t aligned_rows(std::int64_t row_bytes) {
  return 16 / std::gcd(row_bytes, 16);
}

std::function<std::int64_t(std::int64_t)> index_rebase(const Shape& shape, const Shape& first,
                                                       const Shape& extents) {
  return [box = box_in(shape, 1, first, extents)](std::int64_t index) {
    if (box.axes.empty()) return box.offset + index;
    std::int64_t rebased = box.offset + index % box.run;
    index /= box.run;
    for (std::size_t axis = box.axes.size(); axis-- > 0; index /= box.axes[axis].extent)
      rebased += box.axes[axis].offset(index % box.axes[axis].extent);
    return rebased;
  };
}

std::int64_t Stage::tiles() const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) count *= divide_up(tiling.space[axis], grid[axis]);
  return count;
}

Piece Stage::sample() const {
  return tiling.piece(middle_tile(tiling.space, grid));
}

Cutting cut(const Lowering& lowering, std::span<const TensorInfo> inputs, const FitCheck& check) {
  Cutting cutting;
  for (const Preset& preset : lowering.presets) {
    const TensorInfo& input = inputs[preset.input];
    if (input.elements() == 0) continue;
    Cutter cutter(cutting, check, lowering.steps.size());
    cut(PasteProblem{size_of(input.dtype), input.shape, input.shape, Shape(input.shape.size())},
        {{{StoreId::Kind::input, preset.input}}, {{StoreId::Kind::output, preset.output}}}, cutter);
  }
  for (std::size_t step = 0; step < lowering.steps.size(); ++step) {
    Operands operands;
    for (const int input : lowering.steps[step].reads)
      operands.reads.push_back({StoreId::Kind::input, input});
    for (const int output : lowering.steps[step].writes)
      operands.writes.push_back({StoreId::Kind::output, output});
    Cutter cutter(cutting, check, step);
    std::visit([&](const auto& problem) { cut(problem, operands, cutter); }, lowering.steps[step].problem);
  }
  return cutting;
}

void for_each_piece(const Stage& stage, std::int64_t tile, const FitCheck& check, const RegionReader& read,
                    const std::function<void(Piece)>& visit) {
  const Shape& space = stage.tiling.space;
  Tile placed{Shape(space.size()), Shape(space.size()), stage.grid, &read};
  for (std::size_t axis = space.size(); axis-- > 0;) {
    const std::int64_t count = divide_up(space[axis], stage.grid[axis]);
    placed.first[axis] = tile % count * stage.grid[axis];
    placed.extents[axis] = std::min(stage.grid[axis], space[axis] - placed.first[axis]);
    tile /= count;
  }
  visit_halving(stage, placed, check, visit);
}

}  // namespace tensorop
