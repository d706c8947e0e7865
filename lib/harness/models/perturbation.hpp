#pragma once

// Moving a tensor's elements about as far as another runtime's roundings might.

#include <span>

#include "harness/compare/check.hpp"
#include "io/source.hpp"

namespace tensorop {

/// An element is moved by its bound over this, and what that does to a later value counts this many times.
inline constexpr double perturbation_margin = 3;

/// Which way and how far each element moves in one run.
struct Directions {
  std::uint64_t seed = 0;
  bool reversed = false;
  /// Whether equal elements move alike, as they round alike. Their errors then add up, and their ties hold.
  bool by_value = false;

  /// From -1.5 to 1.5. Moves of one size would cancel too often in a sum of two.
  [[nodiscard]] double move_of(std::int64_t index, Bits bits) const;
};

/// How far each element of one output may be off.
struct RoundingBounds {
  Tolerance common;
  std::vector<double> atols;  ///< Or none, where all have the common one.
};

/// Where a float's bound is less than a step of its type, it moves by a whole one or not at all. So does an
/// integer, if its bound allows that. A tensor without negative elements gets none, and one within -1..1
/// stays there.
Tensor perturbed(const Tensor& values, const RoundingBounds& bounds, const Directions& directions);

/// Two ways to move the elements of a dumped tensor, each by up to one step.
struct DumpedMoves {
  /// Equal elements move alike in all tensors, since one may have been selected from another.
  Directions alike;
  /// For arithmetic, where two values that only rounded alike would otherwise cancel exactly.
  Directions apart;
};

/// A tensor that is opened only if it is read. With `moves`, its equal elements move alike.
TensorReader open_lazily(const TensorSource& source, Spool& spool, const std::optional<DumpedMoves>& moves);

/// A value from `open_lazily`, with its elements moved apart instead. Any other is returned as it is.
Value moved_apart(const Value& value);

}  // namespace tensorop
