#include "harness/compare/closeness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/compare/float_layout.hpp"

namespace tensorop {
namespace {

template <typename Number>
void widen_as(const Tensor& block, std::vector<double>& values) {
  const std::byte* const data = block.bytes().data();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = word_at<Number>(data, i);
}

void widen_block(const Tensor& block, std::vector<double>& values) {
  values.resize(block.elements());
  switch (block.dtype()) {
    case DType::f32:
      return widen_as<float>(block, values);
    case DType::u8:
      return widen_as<std::uint8_t>(block, values);
    case DType::i32:
      return widen_as<std::int32_t>(block, values);
    default:
      for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = block.value(i);
  }
}

/// `Sum` must hold the square of any element.
template <typename Sum>
Closeness block_closeness(std::span<const double> actual, std::span<const double> expected) {
  Sum signal = 0;
  Sum noise = 0;
  Sum power = 0;
  Sum product = 0;
  double largest = 0;
  std::int64_t overflows = 0;
  std::int64_t nans = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double e = expected[i];
    if (std::isfinite(a) && std::isfinite(e)) {
      const Sum error = Sum{a} - e;
      signal += Sum{e} * e;
      noise += error * error;
      power += Sum{a} * a;
      product += Sum{a} * e;
      largest = std::max(largest, std::abs(a - e));
    } else if (a != e && !(std::isnan(a) && std::isnan(e))) {
      noise = largest = HUGE_VAL;
      if (std::isfinite(e)) ++overflows;
      if (std::isnan(a)) ++nans;
    }
  }
  return {signal, noise, power, product, largest, overflows, nans};
}

}  // namespace

double Closeness::snr_db() const {
  return noise == 0 ? HUGE_VAL : static_cast<double>(10 * (std::log10(signal) - std::log10(noise)));
}

double Closeness::cosine() const {
  if (std::isinf(noise)) return NAN;
  if (noise == 0) return 1;
  if (signal == 0 || power == 0) return 0;
  return std::clamp(static_cast<double>(product / std::sqrt(signal) / std::sqrt(power)), -1.0, 1.0);
}

Closeness& Closeness::operator+=(const Closeness& more) {
  signal += more.signal;
  noise += more.noise;
  power += more.power;
  product += more.product;
  max_abs_error = std::max(max_abs_error, more.max_abs_error);
  overflows += more.overflows;
  nans += more.nans;
  return *this;
}

std::string snr_text(const Closeness& closeness) {
  return closeness.noise == 0 ? "exact" : fmt::format("{:.1f} dB", closeness.snr_db());
}

std::string snr_verdict(const Closeness& closeness, double min_snr) {
  return fmt::format("the SNR is {:.2f} dB, and at least {} dB is wanted", closeness.snr_db(), min_snr);
}

Closeness closeness_of(const TensorReader& actual, const TensorReader& expected) {
  if (actual.shape() != expected.shape()) return {.noise = HUGE_VAL, .max_abs_error = HUGE_VAL};
  const bool has_f64 = actual.dtype() == DType::f64 || expected.dtype() == DType::f64;
  const std::int64_t step = block_bytes / size_of(DType::f64);
  Closeness sum;
  std::vector<double> ours;
  std::vector<double> theirs;
  for (std::int64_t first = 0; first < actual.elements(); first += step) {
    const Range block{first, std::min(step, actual.elements() - first)};
    widen_block(actual.read(block), ours);
    widen_block(expected.read(block), theirs);
    sum += has_f64 ? block_closeness<long double>(ours, theirs) : block_closeness<double>(ours, theirs);
  }
  return sum;
}

}  // namespace tensorop
