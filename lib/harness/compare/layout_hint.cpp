#include "harness/compare/layout_hint.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "io/text/element_text.hpp"

namespace tensorop {
namespace {

/// A transposition that would turn the actual tensor into the expected one.
struct Swap {
  std::string description;
  std::vector<std::size_t> axes;  ///< As numpy.transpose takes them.

  [[nodiscard]] Shape applied_to(const Shape& shape) const {
    Shape result;
    for (const std::size_t axis : axes) result.push_back(shape[axis]);
    return result;
  }

  /// The shape from which this swap gives `shape`.
  [[nodiscard]] Shape undone(const Shape& shape) const {
    Shape result(shape.size());
    for (std::size_t i = 0; i < axes.size(); ++i) result[axes[i]] = shape[i];
    return result;
  }
};

std::vector<Swap> likely_swaps(int rank) {
  switch (rank) {
    case 2:
      return {{"actual is the transpose of expected", {1, 0}}};
    case 3:
      return {{"actual is CHW and expected is HWC (an NCHW/NHWC swap)", {1, 2, 0}},
              {"actual is HWC and expected is CHW (an NCHW/NHWC swap)", {2, 0, 1}},
              {"the last two axes are swapped, as between NCW and NWC", {0, 2, 1}}};
    case 4:
      return {{"actual is NCHW and expected is NHWC", {0, 2, 3, 1}},
              {"actual is NHWC and expected is NCHW", {0, 3, 1, 2}}};
    case 5:
      return {{"actual is NCDHW and expected is NDHWC (an NCHW/NHWC swap)", {0, 2, 3, 4, 1}},
              {"actual is NDHWC and expected is NCDHW (an NCHW/NHWC swap)", {0, 4, 1, 2, 3}}};
    default:
      return {};
  }
}

/// Tries a sample of the elements, reading the actual ones as if they had the shape that the swap needs.
bool values_agree(const Swap& swap, const TensorReader& actual, const TensorReader& expected,
                  const Tolerance& tolerance) {
  const std::int64_t count = expected.elements();
  if (actual.dtype() != expected.dtype() || count == 0) return false;
  const Shape strides = swap.applied_to(dense_strides(swap.undone(expected.shape())));
  // An odd step does not stay in one column of a row whose length is a power of two.
  for (std::int64_t flat = 0; flat < count; flat += count / 4096 | 1) {
    const Shape index = unravel(flat, expected.shape());
    const std::int64_t from =
        std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
    if (mismatch_error(actual.dtype(), actual.bits(from), expected.bits(flat), tolerance)) return false;
  }
  return true;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

std::string layout_hint(const Comparison& comparison, const TensorReader& actual,
                        const TensorReader& expected) {
  if (actual.elements() != expected.elements()) return "";
  const bool same_shape = actual.shape() == expected.shape();
  // A few wrong elements could slip through the sample, and are no layout fault anyway.
  if (same_shape && comparison.mismatches * 4 <= comparison.compared) return "";

  std::string by_shape;
  for (const Swap& swap :
       likely_swaps(actual.info().rank() == expected.info().rank() ? actual.info().rank() : 0)) {
    const bool shapes_fit = swap.applied_to(actual.shape()) == expected.shape();
    if (!shapes_fit && !same_shape) continue;
    const std::string transposed = fmt::format("transpose({})", fmt::join(swap.axes, ", "));
    if (values_agree(swap, actual, expected, comparison.widest())) {
      return fmt::format(
          "{}: sampled values agree after actual.{}{}", swap.description,
          shapes_fit ? "" : fmt::format("reshape({}).", fmt::join(swap.undone(expected.shape()), ", ")),
          transposed);
    }
    if (!same_shape && by_shape.empty()) {
      by_shape = fmt::format("probably {}: actual.{} has the expected shape", swap.description, transposed);
    }
  }
  if (same_shape || !by_shape.empty()) return by_shape;
  if (without_ones(actual.shape()) == without_ones(expected.shape()))
    return "the shapes differ only in axes of length 1";
  if (actual.shape() == Shape(expected.shape().rbegin(), expected.shape().rend()))
    return "the axes are in reverse order";
  return "both have the same number of elements";
}

}  // namespace tensorop
