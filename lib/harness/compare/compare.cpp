#include "harness/compare/compare.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "harness/compare/float_layout.hpp"
#include "harness/compare/layout_hint.hpp"
#include "tensor/error.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

/// How far apart two elements with different bits are.
struct Difference {
  bool finite = true;
  double absolute = 0;  ///< Infinite where a NaN or an infinity is unmatched.
  double expected_magnitude = 0;
  std::uint64_t ulp = 0;

  [[nodiscard]] bool within(const Tolerance& tolerance, bool unbounded = false) const {
    if (!finite) return absolute == 0 || unbounded;
    return absolute <= tolerance.atol + tolerance.rtol * expected_magnitude ||
           (tolerance.ulp && ulp <= *tolerance.ulp);
  }
};

Difference float_difference(DType type, const FloatLayout& layout, Bits actual, Bits expected) {
  const Bits a = layout.magnitude(actual);
  const Bits e = layout.magnitude(expected);
  const double given = to_double(type, actual);
  const double wanted = to_double(type, expected);
  if (!std::isfinite(given) || !std::isfinite(wanted))
    return {false, std::isnan(given) && std::isnan(wanted) ? 0 : HUGE_VAL};
  const bool same_sign = ((actual ^ expected) & layout.sign) == 0;
  return {true, std::abs(given - wanted), std::abs(wanted),
          same_sign ? std::max(a, e) - std::min(a, e) : a + e};
}

/// Subtracts as integers: doubles cannot tell large neighbours apart.
Difference integer_difference(DType type, Bits actual, Bits expected) {
  const Bits bias = is_signed_integer(type) ? FloatLayout(type).sign : 0;
  const Bits steps = std::max(actual ^ bias, expected ^ bias) - std::min(actual ^ bias, expected ^ bias);
  return {true, static_cast<double>(steps), std::abs(to_double(type, expected)), steps};
}

Difference difference_of(DType type, Bits actual, Bits expected) {
  if (actual == expected) return {};
  return is_float(type) ? float_difference(type, FloatLayout(type), actual, expected)
                        : integer_difference(type, actual, expected);
}

/// Says whether `other` was worse.
template <typename Measure>
bool keep_worse(Worst<Measure>& worst, const Worst<Measure>& other) {
  const bool worse =
      other.error > worst.error || (other.error == worst.error && other.found() && other.index < worst.index);
  if (worse) worst = other;
  return worse;
}

void widen_box(Comparison& comparison, const Shape& first, const Shape& last) {
  if (comparison.mismatches == 0) {
    comparison.box_first = first;
    comparison.box_last = last;
  }
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    comparison.box_first[axis] = std::min(comparison.box_first[axis], first[axis]);
    comparison.box_last[axis] = std::max(comparison.box_last[axis], last[axis]);
  }
}

/// Gathers the figures for elements that come in rising order.
class Tally {
 public:
  /// `first` is the flat index of the block.
  Tally(const Comparison& whole, std::int64_t first, const Evidence& evidence)
      : result_(start_comparison(whole.actual, whole.tolerance)),
        first_(first),
        evidence_(evidence),
        type_(whole.actual.dtype),
        layout_(type_),
        index_(whole.actual.shape.size()) {}

  template <typename Word>
  void add(const std::byte* actual, const std::byte* expected, Range range) {
    const Bits non_finite = is_float(type_) ? layout_.infinity : UINT64_MAX;
    const FloatLayout layout = layout_;
    for (std::int64_t i = range.first; i < range.first + range.count; ++i) {
      const Bits a = word_at<Word>(actual, i);
      const Bits e = word_at<Word>(expected, i);
      if (layout.magnitude(a) >= non_finite) count_non_finite(result_.actual_counts, a);
      if (layout.magnitude(e) >= non_finite) count_non_finite(result_.expected_counts, e);
      if (a != e) add_different(i, a, e);
    }
    result_.compared += range.count;
    if (!evidence_.atols.empty())
      result_.widest_atol = std::ranges::max(evidence_.atols.subspan(range.first, range.count));
  }

  [[nodiscard]] const Comparison& result() const { return result_; }

 private:
  void count_non_finite(NonFiniteCounts& counts, Bits bits) const {
    const double value = to_double(type_, bits);
    if (!std::isfinite(value)) ++(std::isinf(value) ? counts.infinities : counts.nans);
  }

  void add_different(std::int64_t i, Bits a, Bits e) {
    const std::int64_t flat = first_ + i;
    const Difference difference =
        is_float(type_) ? float_difference(type_, layout_, a, e) : integer_difference(type_, a, e);
    if (difference.absolute == 0) return;
    if (difference.finite) {
      keep_worse(result_.absolute, {difference.absolute, flat, a, e});
      keep_worse(result_.ulp, {difference.ulp, flat, a, e});
      if (difference.expected_magnitude > 0) {
        keep_worse(result_.relative, {difference.absolute / difference.expected_magnitude, flat, a, e});
      } else {
        result_.differs_at_zero = true;
      }
    }
    Tolerance tolerance = result_.tolerance;
    if (!evidence_.atols.empty()) tolerance.atol = evidence_.atols[i];
    if (difference.within(tolerance, !evidence_.atols.empty() && std::isinf(tolerance.atol))) return;
    const bool worst = keep_worse(result_.worst_mismatch, {difference.absolute, flat, a, e});
    if (worst) result_.worst_mismatch_atol = tolerance.atol;
    if (evidence_.reference != nullptr) arbitrate(a, e, evidence_.reference->bits(i), worst);
    move_index_to(flat);
    widen_box(result_, index_, index_);
    ++result_.mismatches;
    if (!difference.finite) ++result_.non_finite_mismatches;
  }

  void arbitrate(Bits a, Bits e, Bits reference, bool worst) {
    Arbitration& arbitration = result_.arbitration ? *result_.arbitration : result_.arbitration.emplace();
    const auto order =
        difference_of(type_, a, reference).absolute <=> difference_of(type_, e, reference).absolute;
    if (std::is_lt(order)) ++arbitration.actual_nearer;
    if (std::is_gt(order)) ++arbitration.expected_nearer;
    if (worst) arbitration.reference = reference;
  }

  /// Divides only on a carry, so that a tensor that is wrong throughout is still quick.
  void move_index_to(std::int64_t flat) {
    const Shape& shape = result_.actual.shape;
    std::int64_t carry = flat - std::exchange(flat_, flat);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      index_[axis] += carry;
      if (index_[axis] < shape[axis]) return;
      carry = index_[axis] / shape[axis];
      index_[axis] %= shape[axis];
    }
  }

  Comparison result_;
  std::int64_t first_;
  Evidence evidence_;
  DType type_;
  FloatLayout layout_;
  Shape index_;
  std::int64_t flat_ = 0;
};

}  // namespace

Comparison start_comparison(const TensorInfo& info, const Tolerance& tolerance) {
  return {.actual = info, .expected = info, .tolerance = tolerance};
}

void merge(Comparison& comparison, const Comparison& other) {
  if (other.mismatches > 0) widen_box(comparison, other.box_first, other.box_last);
  comparison.compared += other.compared;
  comparison.mismatches += other.mismatches;
  keep_worse(comparison.absolute, other.absolute);
  keep_worse(comparison.relative, other.relative);
  keep_worse(comparison.ulp, other.ulp);
  const bool worst = keep_worse(comparison.worst_mismatch, other.worst_mismatch);
  if (worst) comparison.worst_mismatch_atol = other.worst_mismatch_atol;
  comparison.widest_atol = std::max(comparison.widest_atol, other.widest_atol);
  if (other.arbitration) {
    Arbitration& both = comparison.arbitration ? *comparison.arbitration : comparison.arbitration.emplace();
    both.actual_nearer += other.arbitration->actual_nearer;
    both.expected_nearer += other.arbitration->expected_nearer;
    if (worst) both.reference = other.arbitration->reference;
  }
  comparison.actual_counts.nans += other.actual_counts.nans;
  comparison.actual_counts.infinities += other.actual_counts.infinities;
  comparison.expected_counts.nans += other.expected_counts.nans;
  comparison.expected_counts.infinities += other.expected_counts.infinities;
  comparison.non_finite_mismatches += other.non_finite_mismatches;
  comparison.differs_at_zero |= other.differs_at_zero;
}

void compare_block(Comparison& comparison, std::int64_t first, const Tensor& actual, const Tensor& expected,
                   const Evidence& evidence) {
  if (actual.dtype() != expected.dtype() || actual.elements() != expected.elements()) {
    throw system_failure("internal error: cannot compare {} with {}", describe(actual.info()),
                         describe(expected.info()));
  }
  std::mutex mutex;
  parallel_for({0, actual.elements()}, 1 << 19, [&](Range range) {
    Tally tally(comparison, first, evidence);
    with_word_of(actual.dtype(), [&]<typename Word>(Word) {
      tally.add<Word>(actual.bytes().data(), expected.bytes().data(), range);
    });
    const std::scoped_lock lock(mutex);
    merge(comparison, tally.result());
  });
}

Comparison compare(const TensorReader& actual, const TensorReader& expected, const Tolerance& tolerance) {
  Comparison comparison{.actual = actual.info(), .expected = expected.info(), .tolerance = tolerance};
  std::mutex mutex;
  const std::int64_t elements = comparison.comparable() ? actual.elements() : 0;
  for_each_block(elements, block_bytes / size_of(actual.dtype()), [&](Range block) {
    Comparison part = start_comparison(actual.info(), tolerance);
    compare_block(part, block.first, actual.read(block), expected.read(block));
    const std::scoped_lock lock(mutex);
    merge(comparison, part);
  });
  if (!comparison.match()) comparison.hint = layout_hint(comparison, actual, expected);
  return comparison;
}

std::optional<double> mismatch_error(DType type, Bits actual, Bits expected, const Tolerance& tolerance) {
  const Difference difference = difference_of(type, actual, expected);
  return difference.within(tolerance) ? std::nullopt : std::optional(difference.absolute);
}

}  // namespace tensorop
