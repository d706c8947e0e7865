#include "plan/sharder.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "plan/if_supported.hpp"

namespace tensorop {
namespace {

// A split reads its input up to twice, and rounds differently from the unsharded run.
constexpr double dearest_intact = 3;

// Edges are not typical: they have less halo, and padding.
Tile middle_tile(const Shape& space, const Shape& grid) {
  Tile tile{{}, grid, grid};
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    tile.first.push_back((space[axis] / grid[axis] - 1) / 2 * grid[axis]);
  return tile;
}

double cost_of_all(const Shard& shard, const Shape& space, const Shape& grid) {
  double cost = 0;
  for (const Region& region : shard.reads) cost += cost_of(region.box);
  for (const Region& region : shard.writes) cost += cost_of(region.box);
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    cost *= static_cast<double>(space[axis]) / static_cast<double>(grid[axis]);
  return cost;
}

bool fits(const FitCheck& check, const Shard& shard, std::size_t step) {
  return is_supported([&] { check(shard, step); });
}

// The outermost axis along which a tile can be halved.
std::optional<std::size_t> axis_to_halve(const Tiling& tiling, const Tile& tile) {
  for (std::size_t axis = 0; axis < tile.extents.size(); ++axis) {
    if (tile.extents[axis] > tiling.least[axis] && axis != tiling.counted_axis) return axis;
  }
  return std::nullopt;
}

void visit_halving(const Stage& stage, Tile tile, const FitCheck& check,
                   const std::function<void(Shard)>& visit) {
  const std::optional<std::size_t> axis = axis_to_halve(stage.tiling, tile);
  if (Shard shard = stage.tiling.shard(tile); !axis || fits(check, shard, stage.step))
    return visit(std::move(shard));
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
Stage Sharder::grow(Tiling tiling) const {
  const Shape& space = tiling.space;
  tiling.least.resize(space.size(), 1);
  for (std::size_t axis = 0; axis < space.size(); ++axis)
    tiling.least[axis] = std::min(tiling.least[axis], space[axis]);
  if (tiling.most.empty()) tiling.most = space;
  Stage stage{tiling, tiling.least, step_};
  const Shard smallest = stage.sample();
  check_(smallest, step_);
  stage.cost = cost_of_all(smallest, space, stage.grid);

  for (bool grown = true; grown;) {
    std::multimap<double, std::pair<Shape, Shard>> larger;
    for (std::size_t axis = space.size(); axis-- > 0;) {
      if (stage.grid[axis] == tiling.most[axis]) continue;
      Shape grid = stage.grid;
      grid[axis] = std::min(2 * grid[axis], tiling.most[axis]);
      Shard shard = tiling.shard(middle_tile(space, grid));
      const double cost = cost_of_all(shard, space, grid);
      larger.emplace(cost, std::pair(grid, std::move(shard)));
      if (tiling.in_order) break;
    }
    const auto best = std::ranges::find_if(
        larger, [&](const auto& entry) { return fits(check_, entry.second.second, step_); });
    grown = best != larger.end();
    if (grown) std::tie(stage.cost, stage.grid) = std::pair(best->first, best->second.first);
  }
  return stage;
}

Shape Sharder::add(Tiling tiling) {
  return sharding_.stages.emplace_back(grow(std::move(tiling))).grid;
}

bool Sharder::add_unless_dear(Tiling intact, const Tiling& split) {
  std::optional<Stage> stage = if_supported([&] { return grow(std::move(intact)); });
  if (!stage) return false;
  const std::optional<Stage> rival = if_supported([&] { return grow(split); });
  if (rival && stage->cost > dearest_intact * rival->cost) return false;
  sharding_.stages.push_back(std::move(*stage));
  return true;
}

ValueId Sharder::next_temporary(int ahead) const {
  return {ValueId::Kind::temporary, static_cast<int>(sharding_.temporaries.size()) + ahead};
}

ValueId Sharder::add_temporary(std::int64_t bytes) {
  const ValueId store = next_temporary();
  sharding_.temporaries.push_back(bytes);
  return store;
}

Shard shard_of(Problem problem, std::vector<Region> reads, std::vector<Region> writes) {
  Step step = step_on(std::move(problem), reads.size(), writes.size());
  Shard shard{{}, std::move(reads), std::move(writes)};
  shard.work.steps.push_back(std::move(step));
  for (const Region& region : shard.reads) {
    for (const BoxAxis& axis : region.box.axes)
      shard.host_bytes += axis.positions ? axis.extent * std::int64_t{sizeof(std::int64_t)} : 0;
  }
  return shard;
}

Region tile_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
  return {store, box_in(space, element_bytes, tile.first, tile.extents)};
}

Region part_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
  return {store, box_in({space[0], divide_up(space[1], tile.grid[1]), space[2]}, element_bytes,
                        {tile.first[0], tile.first[1] / tile.grid[1], tile.first[2]},
                        {tile.extents[0], 1, tile.extents[2]})};
}

Region lines_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile) {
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

Shard Stage::sample() const {
  return tiling.shard(middle_tile(tiling.space, grid));
}

Sharding shard_steps(const Lowering& lowering, const FitCheck& check) {
  Sharding sharding;
  for (const TensorInfo& temporary : lowering.temporaries) sharding.temporaries.push_back(temporary.bytes());
  for (std::size_t number = 0; number < lowering.steps.size(); ++number) {
    const Step& step = lowering.steps[number];
    Sharder sharder(sharding, check, number);
    if (!step.problem.add_shards({step.reads, step.writes}, sharder)) throw NoSharding();
  }
  return sharding;
}

void for_each_shard(const Stage& stage, std::int64_t tile, const FitCheck& check, const RegionReader& read,
                    const std::function<void(Shard)>& visit) {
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
