#include "plan/sharder.hpp"

#include <doctest/doctest.h>

namespace tensorop {
namespace {

// Reads a tile of bytes, and writes it to the same place or to the transposed one.
Tiling moving(const Shape& space, bool transposed = false) {
  return {.space = space, .shard = [=](const Tile& tile) {
            const auto turned = [&](const Shape& shape) {
              return transposed ? Shape(shape.rbegin(), shape.rend()) : shape;
            };
            const Region written{ValueId::output(0),
                                 box_in(turned(space), 1, turned(tile.first), turned(tile.extents))};
            return Shard{.reads = {tile_of(ValueId::input(0), space, 1, tile)}, .writes = {written}};
          }};
}

FitCheck at_most(std::int64_t bytes) {
  return [=](const Shard& shard, std::size_t) {
    if (shard.reads[0].box.bytes() > bytes) throw unsupported("too large");
  };
}

Stage stage_for(const Tiling& tiling, const FitCheck& check) {
  Sharding sharding;
  Sharder(sharding, check, 0).add(tiling);
  return sharding.stages.at(0);
}

bool covers_once(const Stage& stage, const FitCheck& check) {
  std::vector<int> writes(product(stage.tiling.space));
  for (std::int64_t tile = 0; tile < stage.tiles(); ++tile) {
    for_each_shard(stage, tile, check, {}, [&](const Shard& shard) {
      check(shard, 0);
      const Box& box = shard.writes[0].box;
      for_each_run(box, {0, box.bytes()}, [&](std::int64_t offset, std::int64_t size) {
        for (std::int64_t i = offset; i < offset + size; ++i) ++writes.at(i);
      });
    });
  }
  return std::ranges::count(writes, 1) == std::ssize(writes);
}

TEST_CASE("shards fit, and write each element once") {
  for (const Shape& space : {Shape{1}, Shape{1001}, Shape{7, 13}, Shape{5, 1, 33}, Shape{64, 3}}) {
    for (const std::int64_t limit : {1, 10, 64, 5000}) {
      for (const bool transposed : {false, true})
        CHECK(covers_once(stage_for(moving(space, transposed), at_most(limit)), at_most(limit)));
    }
  }
}

TEST_CASE("a tile that needs more than the usual one is halved until it fits") {
  CHECK(covers_once(stage_for(moving({7, 23}), at_most(64)), at_most(2)));
}

TEST_CASE("tiles are long runs for a copy, and squares for a transpose") {
  const Shape space{1 << 16, 1 << 16};
  CHECK(stage_for(moving(space), at_most(1 << 16)).grid == Shape{1, 1 << 16});
  CHECK(stage_for(moving(space, true), at_most(1 << 16)).grid == Shape{256, 256});
}

TEST_CASE("tiles keep to their least and most extents, and the least must fit") {
  Tiling tiling = moving({1000});
  tiling.least = {48};
  CHECK(stage_for(tiling, at_most(200)).grid == Shape{192});
  CHECK_THROWS_WITH(stage_for(tiling, at_most(47)), "too large");
  tiling.most = {96};
  CHECK(stage_for(tiling, at_most(200)).grid == Shape{96});
}

TEST_CASE("a line stays intact unless that is much dearer than splitting it") {
  const Shape space{1 << 16, 1 << 16};
  const FitCheck check = at_most(1 << 16);
  const auto stays = [&](const Shape& least) {
    Tiling intact = moving(space);
    intact.least = least;
    Sharding sharding;
    const bool added = Sharder(sharding, check, 0).add_unless_dear(intact, moving(space));
    CHECK(sharding.stages.size() == (added ? 1 : 0));
    return added;
  };
  CHECK(stays({1, 1 << 16}));
  CHECK_FALSE(stays({1 << 16, 1}));
  CHECK_FALSE(stays({2, 1 << 16}));
}

TEST_CASE("an index in a shard is turned into one in the whole") {
  const auto rebase = index_rebase({4, 5, 6}, {1, 2, 3}, {2, 2, 3});
  CHECK(rebase(0) == 45);
  CHECK(rebase(4) == 52);
  CHECK(rebase(11) == 83);
}

}  // namespace
}  // namespace tensorop
