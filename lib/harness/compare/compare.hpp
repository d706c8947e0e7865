#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "harness/compare/case_status.hpp"
#include "harness/compare/dropped_operand.hpp"
#include "harness/compare/overall_error.hpp"
#include "io/tensor_reader.hpp"

namespace tensorop {

/// The element at which one measure of error is greatest; the first of equals.
template <typename Measure>
struct Worst {
  Measure error = 0;
  std::int64_t index = -1;  ///< Flat; -1 where no element has any error.
  Bits actual = 0;
  Bits expected = 0;

  [[nodiscard]] bool found() const { return index >= 0; }
};

struct NonFiniteCounts {
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
};

/// Which side of a mismatch with a golden is nearer to the reference.
struct Arbitration {
  std::int64_t actual_nearer = 0;
  std::int64_t expected_nearer = 0;
  Bits reference = 0;  ///< At the worst mismatch.
};

/// How two tensors differ.
struct Comparison {
  TensorInfo actual;
  TensorInfo expected;
  Tolerance tolerance;
  double widest_atol = 0;  ///< Of the elements that were given their own.

  std::int64_t compared = 0;
  std::int64_t mismatches = 0;
  /// Among pairs of finite values, within the tolerance or not. `relative` leaves out expected zeros.
  Worst<double> absolute;
  Worst<double> relative;
  Worst<std::uint64_t> ulp;
  /// The mismatch with the greatest absolute error, which is infinite where a NaN or infinity is unmatched.
  Worst<double> worst_mismatch;
  double worst_mismatch_atol = 0;
  std::optional<Arbitration> arbitration;
  /// The corners of the box that holds every mismatch, both inside it.
  Shape box_first;
  Shape box_last;
  NonFiniteCounts actual_counts;
  NonFiniteCounts expected_counts;
  std::int64_t non_finite_mismatches = 0;
  bool differs_at_zero = false;  ///< If so, no rtol alone would pass.
  std::string hint;              ///< A likely cause.
  /// Only under default tolerances, and where no element is a mismatch.
  std::optional<OverallFinding> overall;
  std::optional<DroppedOperand> dropped;
  /// Why the comparison shows nothing, whatever its figures are.
  std::string doubt;

  [[nodiscard]] bool comparable() const { return actual == expected; }
  [[nodiscard]] bool match() const {
    return comparable() && mismatches == 0 && !overall && !dropped && doubt.empty();
  }
  [[nodiscard]] bool failed() const {
    return doubt.empty() && (!comparable() || mismatches > 0 || (overall && overall->scaled) ||
                             (dropped && dropped->is_certain));
  }
  [[nodiscard]] bool inconclusive() const { return !match() && !failed(); }
  [[nodiscard]] bool atol_varies() const { return widest_atol > tolerance.atol; }
  [[nodiscard]] Tolerance widest() const {
    return {std::max(tolerance.atol, widest_atol), tolerance.rtol, tolerance.ulp};
  }
};

inline CaseStatus status_of(const Comparison& comparison) {
  return comparison.match()    ? CaseStatus::passed
         : comparison.failed() ? CaseStatus::failed
                               : CaseStatus::inconclusive;
}

Comparison compare(const TensorReader& actual, const TensorReader& expected, const Tolerance& tolerance);

/// A comparison to which nothing has been added yet, of tensors too large to hold or to check in full.
Comparison start_comparison(const TensorInfo& info, const Tolerance& tolerance);

/// What the reference knows of a block's elements. Either may be absent.
struct Evidence {
  std::span<const double> atols;      ///< In place of the tolerance's. An infinite one allows a NaN too.
  const Tensor* reference = nullptr;  ///< Its values, where neither side is the reference.
};

/// Adds as many elements as the two blocks have, which stand at the flat index `first` in their tensors.
void compare_block(Comparison& comparison, std::int64_t first, const Tensor& actual, const Tensor& expected,
                   const Evidence& evidence = {});

/// Takes in a comparison of other elements of the same tensors.
void merge(Comparison& comparison, const Comparison& other);

/// The absolute error of one element where it is beyond the tolerance.
std::optional<double> mismatch_error(DType type, Bits actual, Bits expected, const Tolerance& tolerance);

}  // namespace tensorop
