#pragma once

// Divides an operator that is too large into shards: smaller problems of the same kinds, each with the box of
// every tensor that it reads or writes. Nothing here touches a device.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "plan/problem.hpp"
#include "tensor/box.hpp"
#include "tensor/error.hpp"

namespace tensorop {

/// What one of a shard's buffers holds.
struct Region {
  ValueId store;
  Box box;
  /// If given, turns an i64 position that the shard wrote into one in the unsharded input.
  std::function<std::int64_t(std::int64_t)> rebase;
  std::optional<Tensor> table;  ///< If given, it is read in place of `store`.
};

struct Shard {
  Lowering work;  ///< Its inputs are `reads`, and its outputs `writes`.
  std::vector<Region> reads;
  std::vector<Region> writes;
  std::int64_t host_bytes = 0;  ///< Of lists of positions, and the like.
};

/// Fills `bytes` with a region that no shard is still writing.
using RegionReader = std::function<void(const Region& region, std::span<std::byte> bytes)>;

/// The part of a Tiling's space that one shard covers.
struct Tile {
  Shape first;
  Shape extents;
  Shape grid;                          ///< The extents of a tile that is not at an edge.
  const RegionReader* read = nullptr;  ///< Null where only the shard's size matters.
};

/// A way to shard one problem, with tiles of any size.
struct Tiling {
  Shape space;
  /// A tile is this times a power of two along each axis, or ends with the axis. Empty for ones.
  Shape least;
  Shape most;  ///< Empty for the whole space.
  std::function<Shard(const Tile&)> shard;
  bool in_order = false;  ///< Whether each tile must be consecutive elements of the space.
  /// Along this one, each tile has a place of its own in a temporary.
  std::optional<std::size_t> counted_axis;
};

/// Shards that can run in any order, once those of earlier stages have ended.
struct Stage {
  Tiling tiling;
  Shape grid;
  std::size_t step = 0;  ///< Of the unsharded lowering.
  double cost = 0;       ///< Of all its reading and writing, as cost_of counts.

  [[nodiscard]] std::int64_t tiles() const;
  /// A shard of the usual size, for planning only.
  [[nodiscard]] Shard sample() const;
};

struct Sharding {
  std::vector<Stage> stages;
  std::vector<std::int64_t> temporaries;  ///< The bytes of each tensor that lies between stages.
};

/// Throws `unsupported` for a shard of that step which the device cannot take.
using FitCheck = std::function<void(const Shard& shard, std::size_t step)>;

/// What shard_steps throws for a problem whose family has no way to shard it.
struct NoSharding : Error {
  NoSharding() : Error(unsupported("it cannot be divided into shards")) {}
};

/// The lowering has no presets. Throws what `check` throws for the smallest shard, where even that does not
/// fit.
Sharding shard_steps(const Lowering& lowering, const FitCheck& check);

/// The shards for one of a stage's tiles. A tile that needs more than most gives several.
void for_each_shard(const Stage& stage, std::int64_t tile, const FitCheck& check, const RegionReader& read,
                    const std::function<void(Shard)>& visit);

}  // namespace tensorop
