#pragma once

// What the families' shardings have in common.

#include "plan/arithmetic.hpp"
#include "plan/sharding.hpp"

namespace tensorop {

/// Collects the stages of one step.
class Sharder {
 public:
  Sharder(Sharding& sharding, const FitCheck& check, std::size_t step)
      : sharding_(sharding), check_(check), step_(step) {}

  /// Adds a stage with the tiles that are cheapest to move, and returns their extents.
  Shape add(Tiling tiling);

  /// The extents that `add` would choose.
  [[nodiscard]] Shape grid_for(Tiling tiling) const { return grow(std::move(tiling)).grid; }

  /// Adds `intact` if it fits and is not much dearer than `split`, and says whether it did.
  bool add_unless_dear(Tiling intact, const Tiling& split);

  /// The next temporary, for a tiling that is made before its size is known.
  [[nodiscard]] ValueId next_temporary(int ahead = 0) const;
  ValueId add_temporary(std::int64_t bytes);

 private:
  [[nodiscard]] Stage grow(Tiling tiling) const;

  Sharding& sharding_;
  const FitCheck& check_;
  std::size_t step_;
};

/// Tiles that start at multiples of this many elements keep the alignment that kernels are chosen for.
inline constexpr std::int64_t aligned_elements = 16;

/// A split axis has parts of at least this length, so that rounds of merging come to an end.
inline constexpr std::int64_t shortest_part = 16;

/// A shard of one problem, which reads and writes all these.
Shard shard_of(Problem problem, std::vector<Region> reads, std::vector<Region> writes);

/// A tile of a dense tensor whose shape is the tiling's space.
Region tile_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile);

/// Where a tile of [outer, length, inner] has its results in [outer, parts, inner], with one part for each
/// tile along the length.
Region part_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile);

/// Where a tile of [outer, length, inner] has its results in [outer, inner].
Region lines_of(ValueId store, const Shape& space, std::int64_t element_bytes, const Tile& tile);

/// The fewest rows of that many bytes which are a whole number of vectors.
std::int64_t aligned_rows(std::int64_t row_bytes);

/// Turns a flat index in a part of `shape` into one in all of it.
std::function<std::int64_t(std::int64_t)> index_rebase(const Shape& shape, const Shape& first,
                                                       const Shape& extents);

}  // namespace tensorop
