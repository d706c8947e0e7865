#include "harness/compare/overall_error.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

constexpr std::size_t enough_sizes = 64;

}  // namespace

double least_fault(DType type) {
  return type == DType::bf16 ? 0.1 : type == DType::f32 || type == DType::f64 ? 0.001 : 0.05;
}

void OverallError::add_in_turn(const Tensor& actual, const Tensor& expected, const Tensor& right,
                               const Tolerance& tolerance, std::span<const double> atols) {
  const DType type = actual.dtype();
  const Tolerance finest =
      is_float(type) ? default_tolerance(type, 1) : Tolerance{.atol = type == DType::boolean ? 0.25 : 1};
  const double least_atol = std::max(tolerance.atol, finest.atol);
  const double rtol = std::max(tolerance.rtol, finest.rtol);
  const double far_share = fault_ / 2;
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    const double atol = atols.empty() ? least_atol : std::max(least_atol, atols[i]);
    const double value = right.value(i);
    const double difference = actual.value(i) - expected.value(i);
    if (std::isinf(atol) || !std::isfinite(value) || !std::isfinite(difference)) continue;
    const double bound = atol + rtol * std::abs(value);
    // What underflows is no error, and what exceeds a bound is that element's own affair.
    const double error = std::copysign(std::clamp(std::abs(difference) - least_atol, 0.0, bound), difference);
    const double signal = value / bound;
    const double noise = error / bound;
    signal_ += signal * signal;
    noise_ += noise * noise;
    product_ += signal * noise;
    signal_squares_ += signal * signal * signal * signal;
    plain_signal_ += static_cast<long double>(value) * value;
    plain_noise_ += static_cast<long double>(error) * error;
    if (value != 0 || error != 0) ++count_;
    if (std::abs(error) > far_share * std::abs(value)) ++far_;
    if (sizes_.size() < enough_sizes) sizes_.insert(std::abs(value));
  }
}

OverallError& OverallError::operator+=(const OverallError& more) {
  signal_ += more.signal_;
  noise_ += more.noise_;
  product_ += more.product_;
  signal_squares_ += more.signal_squares_;
  plain_signal_ += more.plain_signal_;
  plain_noise_ += more.plain_noise_;
  count_ += more.count_;
  far_ += more.far_;
  if (sizes_.size() < enough_sizes) sizes_.insert(more.sizes_.begin(), more.sizes_.end());
  return *this;
}

// Independent errors of n elements lie within an angle of the signal with a chance of about its sine to the
// power of n - 1.
bool OverallError::follows_signal(double gain_error, bool is_noisy) const {
  // A chaotic result, which only forgets its input, has a half.
  const double most_unexplained = is_noisy ? 0.75 : 1.0 / 3;
  constexpr double most_chance = 1e-3;
  // Where the bounds exceed the values, all of them may honestly cancel to nothing.
  if (signal_ < static_cast<double>(count_) && gain_error * gain_error > 0.25) return false;
  const double unexplained = std::max(1 - gain_error * gain_error * signal_ / noise_, 0.0);
  const double elements = std::min(signal_ * signal_ / signal_squares_,
                                   static_cast<double>(std::min(sizes_.size(), enough_sizes)));
  return elements >= 2 && unexplained < most_unexplained &&
         std::pow(unexplained, (elements - 1) / 2) < most_chance;
}

std::optional<OverallFinding> OverallError::finding(double shared_error, bool is_noisy) const {
  // Fewer, as where a value falls on the other side of a tie, say nothing of the whole.
  constexpr std::int64_t one_in = 8;
  // No fault of scale changes zeros.
  if (signal_ == 0) return std::nullopt;
  const double gain_error = product_ / signal_;
  const double weighted = std::sqrt(noise_ / signal_);
  const double plain =
      far_ * one_in > count_ ? static_cast<double>(std::sqrt(plain_noise_ / plain_signal_)) : 0;
  // Rounding to 8 bits beside an outlier turns small values into zeros, which takes a little from every sum.
  const double fault = is_noisy ? std::max(fault_, 0.03) : fault_;
  if (std::abs(gain_error) > std::max(fault / 3, shared_error) && follows_signal(gain_error, is_noisy))
    return OverallFinding{true, 1 + gain_error, weighted, fault};
  const double distance = std::max(weighted, plain);
  return 3 * distance > 2 * (is_noisy ? 0.15 : fault)
             ? std::optional(OverallFinding{false, 1 + gain_error, distance, fault})
             : std::nullopt;
}

void OverallError::add(const Tensor& actual, const Tensor& expected, const Tensor& right,
                       const Tolerance& tolerance, std::span<const double> atols) {
  std::mutex mutex;
  parallel_for({0, actual.elements()}, 1 << 16, [&](Range range) {
    OverallError part(fault_);
    part.add_in_turn(actual.view(range), expected.view(range), right.view(range), tolerance,
                     atols.empty() ? atols : atols.subspan(range.first, range.count));
    const std::scoped_lock lock(mutex);
    *this += part;
  });
}

}  // namespace tensorop
