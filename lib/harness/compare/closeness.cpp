#include "harness/compare/closeness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

/// Calls `use` with each block of both tensors, as vectors that it may change.
void for_blocks_of_both(const TensorReader& actual, const TensorReader& expected, const auto& use) {
  const std::int64_t step = block_bytes / size_of(DType::f64);
  std::vector<double> ours;
  std::vector<double> theirs;
  for (std::int64_t first = 0; first < actual.elements(); first += step) {
    const Range block{first, std::min(step, actual.elements() - first)};
    widen_block(actual.read(block), ours);
    widen_block(expected.read(block), theirs);
    use(ours, theirs);
  }
}

Closeness closeness_of_indices(const TensorReader& actual, const TensorReader& expected) {
  Closeness sum;
  for_blocks_of_both(actual, expected,
                     [&](const std::vector<double>& ours, const std::vector<double>& theirs) {
                       for (std::size_t i = 0; i < ours.size(); ++i) {
                         sum.noise += ours[i] == theirs[i] ? 0 : 1;
                         sum.max_abs_error = std::max(sum.max_abs_error, std::abs(ours[i] - theirs[i]));
                       }
                     });
  sum.signal = sum.power = actual.elements();
  sum.product = sum.signal - sum.noise;
  return sum;
}

// Masks add anything from -10,000 to the least float. The mild ones count as masks only if a gap parts them
// from all other values.
Closeness closeness_without_masks(const TensorReader& actual, const TensorReader& expected) {
  constexpr double mild = -9000;
  constexpr double certain = -1e30;
  Closeness others;
  Closeness low;
  double largest_other = -1;
  std::array<std::vector<double>, 2> low_values;
  for_blocks_of_both(actual, expected, [&](std::vector<double>& ours, std::vector<double>& theirs) {
    for (std::vector<double>& side : low_values) side.clear();
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const bool is_low = ours[i] <= mild && theirs[i] <= mild;
      if (!is_low) {
        largest_other = std::max(largest_other, std::abs(theirs[i]));
        continue;
      }
      if (theirs[i] > certain && (ours[i] > certain || std::isinf(ours[i]))) {
        low_values[0].push_back(ours[i]);
        low_values[1].push_back(theirs[i]);
      }
      ours[i] = theirs[i] = 0;
    }
    others += block_closeness<long double>(ours, theirs);
    low += block_closeness<long double>(low_values[0], low_values[1]);
  });
  return largest_other >= 0 && largest_other < -mild / 10 ? others : others += low;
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
  Closeness sum;
  for_blocks_of_both(
      actual, expected, [&](const std::vector<double>& ours, const std::vector<double>& theirs) {
        sum += has_f64 ? block_closeness<long double>(ours, theirs) : block_closeness<double>(ours, theirs);
      });
  return sum;
}

Closeness closeness_in_meaning(const TensorReader& actual, const TensorReader& expected) {
  const DType type = expected.dtype();
  if (actual.shape() != expected.shape()) return closeness_of(actual, expected);
  if (is_float(type)) return closeness_without_masks(actual, expected);
  // Narrow integers are quantised numbers.
  return type == DType::boolean || size_of(type) >= 4 ? closeness_of_indices(actual, expected)
                                                      : closeness_of(actual, expected);
}

}  // namespace tensorop
