#include "reference/draws.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/coordinates.hpp"
#include "reference/tabulate.hpp"
#include "tensor/splitmix.hpp"

namespace tensorop::reference {
namespace {

std::uint64_t stream_field(std::uint64_t key, std::int64_t index, int bits) {
  const int in_word = 64 / bits;
  return splitmix(key, index / in_word) >> (index % in_word * bits) & (UINT64_MAX >> (64 - bits));
}

float fraction_in_f32(std::uint32_t field) {
  return static_cast<float>(field * 0x1p-32);
}

float polynomial_in_f32(float x, std::initializer_list<float> highest_first) {
  float sum = 0;
  for (const float coefficient : highest_first) sum = sum * x + coefficient;
  return sum;
}

// sqrt(-2 log u), from the series of atanh and three of Newton's steps.
float box_muller_radius(float u) {
  const int exponent = (std::bit_cast<std::int32_t>(u) - 0x3f3504f3) >> 23;
  const float near_one = std::ldexp(u, -exponent);
  const float s = (near_one - 1) / (near_one + 1);
  const float series = polynomial_in_f32(s * s, {4.0F / 9, 4.0F / 7, 4.0F / 5, 4.0F / 3, 4});
  const float square = std::abs(series * s + static_cast<float>(exponent) * 1.38629436F);
  auto inverse = std::bit_cast<float>(0x5f3759df - (std::bit_cast<std::uint32_t>(square) >> 1));
  for (int i = 0; i < 3; ++i) inverse *= -0.5F * square * inverse * inverse + 1.5F;
  return square * inverse;
}

float standard_normal(std::uint64_t word) {
  const auto high = static_cast<std::uint32_t>(word >> 32);
  const float angle = fraction_in_f32(high << 1 | 1) * 1.57079637F;
  const float sine = angle * polynomial_in_f32(angle * angle, {-2.50521079e-8F, 2.75573188e-6F, -1.0F / 5040,
                                                               1.0F / 120, -1.0F / 6, 1});
  const float size = box_muller_radius(fraction_in_f32(static_cast<std::uint32_t>(word) | 1)) * sine;
  return high >> 31 == 0 ? size : -size;
}

// 2^31 exp(logit - greatest), by Taylor's series in fixed point.
std::uint64_t class_weight(double logit, double greatest, StepRounding rounded) {
  constexpr std::uint64_t one = 1U << 31;
  if (logit == greatest || std::isnan(logit)) return one;
  const double halvings = rounded(rounded(greatest - logit) * 1.44269502F);
  if (std::isnan(halvings) || halvings >= 32) return 0;
  const auto scaled = static_cast<std::uint64_t>(halvings * 0x1p24);
  const std::uint64_t exponent = (scaled & 0xffffff) * 0xb17217f7 >> 24;
  std::uint64_t weight = one;
  for (int term = 10; term > 0; --term) weight = one - (weight * exponent >> 32) / term;
  return weight >> (scaled >> 24);
}

std::vector<std::uint64_t> running_weights(const Tensor& row) {
  double greatest = -HUGE_VAL;
  for (std::int64_t i = 0; i < row.elements(); ++i) {
    if (row.value(i) > greatest || std::isnan(row.value(i))) greatest = row.value(i);
  }
  std::vector<std::uint64_t> sums;
  for (std::int64_t i = 0; i < row.elements(); ++i)
    sums.push_back((i == 0 ? 0 : sums.back()) +
                   class_weight(row.value(i), greatest, {row.dtype() == DType::f64}));
  return sums;
}

}  // namespace

Tensor random_uniform(DType type, std::uint64_t key, double low, double high, Range range) {
  const StepRounding rounded{type == DType::f64};
  const int bits = 8 * size_of(type);
  return tabulate(type, range, [&](std::int64_t index) {
    const std::uint64_t field = stream_field(key, index, bits);
    const double u = rounded.wide ? static_cast<double>(field >> 11) * 0x1p-53
                                  : rounded(std::ldexp(static_cast<double>(field), -bits));
    return float_bits(type,
                      std::clamp(rounded(rounded(low * rounded(1 - u)) + rounded(high * u)), low, high));
  });
}

Tensor random_normal(DType type, std::uint64_t key, double mean, double scale, Range range) {
  const StepRounding rounded{type == DType::f64};
  return tabulate(type, range, [&](std::int64_t index) {
    return float_bits(type, rounded(mean + rounded(scale * standard_normal(splitmix(key, index)))));
  });
}

Tensor bernoulli(const Tensor& chances, DType type, std::uint64_t key, Range range) {
  return tabulate(type, range, [&](std::int64_t index) {
    const double u = (static_cast<double>(stream_field(key, index, 32) >> 9) + 0.5) * 0x1p-23;
    return u < chances.value(index) ? one_of_type(type) : 0;
  });
}

Tensor multinomial(const Tensor& logits, std::int64_t samples, DType type, std::uint64_t key, Range range) {
  const std::int64_t classes = logits.shape()[1];
  std::vector<std::uint64_t> sums;
  return tabulate(type, range, [&](std::int64_t index) -> Bits {
    if (sums.empty() || index % samples == 0)
      sums = running_weights(logits.view({index / samples * classes, classes}));
    const std::uint64_t share = high_product(sums.back(), stream_field(key, index, 32) << 32);
    return std::ranges::upper_bound(sums, share) - sums.begin();
  });
}

}  // namespace tensorop::reference
