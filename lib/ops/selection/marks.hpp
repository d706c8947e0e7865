#pragma once

// Steps that the selecting operators share. Where an output's length depends on the data, the chosen elements
// are marked with 1, and a running count of the marks says where each goes.

#include "ops/index_kernels.hpp"

namespace tensorop {

struct CountedMarks {
  ValueId running;
  ValueId count;  ///< For a LateExtent.
  std::int64_t length = 1;

  /// Completes an index kernel that includes marked.inc, with `running` as its first input.
  [[nodiscard]] GenerateProblem completed(GenerateProblem problem) const;
};

/// `marks` is an i32 for each of `length`, which is not 0.
CountedMarks count_marks(Lowering& lowering, ValueId marks, std::int64_t length);

/// Marks the elements that are above a threshold.
ValueId add_marks(Lowering& lowering, ValueId data, const TensorInfo& info, Bits threshold);

/// Places along an axis, as i32 or i64, of which the first `count` are used.
struct CountedPlaces {
  ValueId values;
  TensorInfo info;
  ValueId count;
};

/// Writes the first output: the slices at some places of `data`, which is of the first input's type and
/// shape.
void take_places(Lowering& lowering, const Operation& operation, std::size_t axis, const AxisSplit& split,
                 ValueId data, const CountedPlaces& places);

/// Sorts each row, and returns the values and their i32 order.
std::pair<ValueId, ValueId> add_sorted(Lowering& lowering, ValueId data, DType type, std::int64_t rows,
                                       std::int64_t length, bool descending);

}  // namespace tensorop
