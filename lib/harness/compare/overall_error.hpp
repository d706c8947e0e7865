#pragma once

// A tensor's error as a whole. Each element's bound is a worst case, and on ill-conditioned data it can be as
// large as a fault. An honest implementation's errors are mostly independent, and a fault's are not.

#include <optional>
#include <set>
#include <span>

#include "harness/compare/tolerance.hpp"

namespace tensorop {

/// What the whole shows of a result whose elements are all within their bounds.
struct OverallFinding {
  bool scaled =
      false;        ///< Whether it is a multiple of the right one. If not, it is only too far off to tell.
  double gain = 1;  ///< Of the actual tensor over the expected one.
  double distance = 0;  ///< The root mean square of the errors over that of the values.
  double fault = 0;     ///< The least error of scale that must not pass.
};

/// The least error of scale that never passes: 0.1% in f32 and f64, 5% in f16 and integers, 10% in bf16.
double least_fault(DType type);

/// Sums over the blocks of a tensor.
class OverallError {
 public:
  /// `fault` is least_fault of the type that was computed in.
  explicit OverallError(double fault) : fault_(fault) {}

  /// `right` is the reference's block, or else the expected one. `atols` may be empty, and an infinite one
  /// marks an element of which nothing is known.
  void add(const Tensor& actual, const Tensor& expected, const Tensor& right, const Tolerance& tolerance,
           std::span<const double> atols);
  OverallError& operator+=(const OverallError& more);

  /// Nothing for a result that is near enough to pass. All elements may honestly share an error of scale up
  /// to `shared_error`. A result that `is_noisy` may be far off, as long as that does not follow the signal.
  [[nodiscard]] std::optional<OverallFinding> finding(double shared_error, bool is_noisy = false) const;

 private:
  void add_in_turn(const Tensor& actual, const Tensor& expected, const Tensor& right,
                   const Tolerance& tolerance, std::span<const double> atols);
  [[nodiscard]] bool follows_signal(double gain_error, bool is_noisy) const;

  double fault_;
  // In units of each element's own bound, so that a large element excuses no other.
  double signal_ = 0;
  double noise_ = 0;
  double product_ = 0;
  double signal_squares_ = 0;
  // As they are, so that a few exact elements excuse no others.
  long double plain_signal_ = 0;
  long double plain_noise_ = 0;
  std::int64_t count_ = 0;
  std::int64_t far_ = 0;    // Elements that are off by a fault's share of themselves.
  std::set<double> sizes_;  // A few different ones: equal elements round alike, and count once.
};

}  // namespace tensorop
