#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "reference/estimate.hpp"

namespace tensorop::reference {

/// Rounding errors add up like a random walk, over runs of at most 4,096 terms: a kernel adds a longer sum
/// in blocks, as it would for speed anyway.
double error_growth(std::int64_t terms);

/// How many roundings of the sum of the terms' magnitudes a sum may lose. Up to a million terms, that is
/// at most an eighth of an average one in f32, so that a dropped term shows.
double cancellation_roundings(std::int64_t terms);

/// A sum in more than double's precision, so that it can judge f64 kernels too.
class Sum {
 public:
  void add(double term) {
    const double next = sum_ + term;
    lost_ += std::abs(sum_) >= std::abs(term) ? (sum_ - next) + term : (term - next) + sum_;
    sum_ = next;
    ++terms_;
    shrunk_ += rounding(1) * term;
    magnitudes_ += rounding(term);
    peak_ = std::max(peak_, std::abs(next));
    naive_ += static_cast<float>(term);
    drift_ = std::max(drift_, std::abs(naive_ - next));
  }

  void add(const Estimate& term) {
    add(term.value);
    inherited_ += term.loss;
  }

  [[nodiscard]] Estimate total() const;
  /// The same, but only the whole sum has to be in range.
  [[nodiscard]] Estimate total_in_range() const;
  [[nodiscard]] Estimate over(double divisor) const;

  /// The part of the total's textbook loss that comes of adding one term after the other.
  [[nodiscard]] double drift() const;

 private:
  [[nodiscard]] bool overflowed() const { return !std::isfinite(sum_ + lost_) && std::isfinite(shrunk_); }
  [[nodiscard]] Estimate from_shrunk(double divisor) const;

  double sum_ = 0;
  double lost_ = 0;
  double shrunk_ = 0;  // Of the terms times 2^-53, for a sum that overflows on the way.
  std::int64_t terms_ = 0;
  double magnitudes_ = 0;  // One rounding of each term.
  double peak_ = 0;        // The largest partial sum.
  // Nearly equal terms all round the same way. Only trying it tells whether these do.
  float naive_ = 0;
  double drift_ = 0;
  Loss inherited_;
};

/// An interpolation, as `weighted_sum(gain)` gives it with each value times `gain`. One that overflows on the
/// way is taken again scaled down, and then rounding alone does not take it beyond the range.
template <typename WeightedSum>
Estimate interpolation_in_range(const WeightedSum& weighted_sum) {
  const Estimate plain = weighted_sum(1.0);
  if (std::isfinite(plain.value)) return plain;
  constexpr double overshoot = 256;
  constexpr double largest = std::numeric_limits<double>::max();
  const Estimate shrunk = weighted_sum(1 / overshoot);
  const double value = shrunk.value * overshoot;
  const bool fits = std::abs(shrunk.value) * (1 - 0x1p-45) <= largest / overshoot;
  return {fits ? std::clamp(value, -largest, largest) : value, shrunk.loss * overshoot};
}

}  // namespace tensorop::reference
