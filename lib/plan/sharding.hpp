#pragma once

// Cuts an operator that is too large into pieces: smaller problems of the same kinds, each with the box of
// every tensor that it reads or writes. The manual calls a piece a window. Nothing here touches a device.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "plan/problem.hpp"
#include "tensor/box.hpp"

namespace tensorop {

/// A whole tensor: one of the operation's, or one of Cutting::temporaries.
struct StoreId {
  enum class Kind { input, output, temporary };
  Kind kind = Kind::input;
  int index = 0;
};

/// What one of a piece's buffers holds.
struct Region {
  StoreId store;
  Box box;
  /// If given, turns an i64 position that the piece wrote into one in the uncut input.
  std::function<std::int64_t(std::int64_t)> rebase;
  std::optional<Tensor> table;  ///< If given, it is read in place of `store`.
};

struct Piece {
  Lowering work;  ///< Its inputs are `reads`, and its outputs `writes`.
  std::vector<Region> reads;
  std::vector<Region> writes;
  std::int64_t host_bytes = 0;  ///< Of lists of positions, and the like.
};

/// Fills `bytes` with a region that no piece is still writing.
using RegionReader = std::function<void(const Region& region, std::span<std::byte> bytes)>;

/// The part of a Tiling's space that one piece covers.
struct Tile {
  Shape first;
  Shape extents;
  Shape grid;                          ///< The extents of a tile that is not at an edge.
  const RegionReader* read = nullptr;  ///< Null where only the piece's size matters.
};

/// A way to cut one problem, with tiles of any size.
struct Tiling {
  Shape space;
  /// A tile is this times a power of two along each axis, or ends with the axis. Empty for ones.
  Shape least;
  Shape most;  ///< Empty for the whole space.
  std::function<Piece(const Tile&)> piece;
  bool in_order = false;  ///< Whether each tile must be consecutive elements of the space.
  /// Along this one, each tile has a place of its own in a temporary.
  std::optional<std::size_t> counted_axis;
};

/// Pieces that can run in any order, once those of earlier stages have ended.
struct Stage {
  Tiling tiling;
  Shape grid;
  std::size_t step = 0;  ///< Of the uncut lowering.
  double cost = 0;       ///< Of all its reading and writing, as cost_of counts.

  [[nodiscard]] std::int64_t tiles() const;
  /// A piece of the usual size, for planning only.
  [[nodiscard]] Piece sample() const;
};

struct Cutting {
  std::vector<Stage> stages;
  std::vector<std::int64_t> temporaries;  ///< The bytes of each tensor that lies between stages.
};

/// Throws `unsupported` for a piece of that step which the device cannot take.
using FitCheck = std::function<void(const Piece& piece, std::size_t step)>;

/// Throws what `check` throws for the smallest piece, where even that does not fit.
Cutting cut(const Lowering& lowering, std::span<const TensorInfo> inputs, const FitCheck& check);

/// The pieces for one of a stage's tiles. A tile that needs more than most gives several.
void for_each_piece(const Stage& stage, std::int64_t tile, const FitCheck& check, const RegionReader& read,
                    const std::function<void(Piece)>& visit);

}  // namespace tensorop
