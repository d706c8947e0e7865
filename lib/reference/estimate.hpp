#pragma once

// Running error analysis. A formula that is written in Estimates gives its value, and beside it how far a
// computed value may stray, from just the terms that feed it.

#include <cmath>

namespace tensorop::reference {

/// Absolute errors of an implementation that rounds to f64. They grow in step with the unit roundoff.
struct Loss {
  double own = 0;       ///< What our kernels may lose.
  double textbook = 0;  ///< What more other tools lose, by plainer formulas and orders of summing.
  double narrow = 0;    ///< What more they lose by keeping intermediates in the tensors' own type.

  Loss& operator+=(const Loss& other) {
    own += other.own;
    textbook += other.textbook;
    narrow += other.narrow;
    return *this;
  }
  friend Loss operator+(Loss left, const Loss& right) { return left += right; }

  /// A factor of 0 cancels even an infinite loss, as that of a mask.
  friend Loss operator*(const Loss& loss, double factor) {
    const double size = std::abs(factor);
    return size == 0 ? Loss{} : Loss{loss.own * size, loss.textbook * size, loss.narrow * size};
  }
};

/// The most that one rounding moves `value`.
inline double rounding(double value) {
  return std::abs(value) * 0x1p-53;
}

/// The most roundings that a poor order or formula is forgiven: 0.2% in f32. Beyond, it is just wrong.
inline constexpr double most_forgiven = 0x1p15;

struct Estimate {
  // NOLINTNEXTLINE(google-explicit-constructor): a plain number is an exact one.
  Estimate(double exact = 0, Loss lost = {}) : value(exact), loss(lost) {}

  double value;
  Loss loss;
};

/// The result of one step, which passes on `inherited` and adds `roundings` of its own.
inline Estimate step(double value, const Loss& inherited, double roundings = 1) {
  return {value, inherited + Loss{roundings * rounding(value), 0, rounding(value)}};
}

/// OpenCL and GLSL promise 2.5 to 4 units in the last place, each of two roundings.
inline constexpr double function_roundings = 8;

/// f(x), from its value and its slope.
inline Estimate function_of(const Estimate& x, double value, double slope) {
  return step(value, x.loss * slope, function_roundings);
}

[[gnu::always_inline]] inline Estimate operator+(const Estimate& a, const Estimate& b) {
  return step(a.value + b.value, a.loss + b.loss);
}

[[gnu::always_inline]] inline Estimate operator-(const Estimate& a, const Estimate& b) {
  return step(a.value - b.value, a.loss + b.loss);
}

[[gnu::always_inline]] inline Estimate operator*(const Estimate& a, const Estimate& b) {
  return step(a.value * b.value, a.loss * b.value + b.loss * a.value);
}

[[gnu::always_inline]] inline Estimate operator/(const Estimate& a, const Estimate& b) {
  const double quotient = a.value / b.value;
  return step(quotient, (a.loss + b.loss * quotient) * (1 / b.value), function_roundings);
}

/// Times a power of two, which rounds nothing.
inline Estimate scaled(const Estimate& x, double unit) {
  return {x.value * unit, x.loss * unit};
}

inline Estimate exp(const Estimate& x) {
  const double value = std::exp(x.value);
  return function_of(x, value, value);
}

inline Estimate log(const Estimate& x) {
  return function_of(x, std::log(x.value), 1 / x.value);
}

inline Estimate sqrt(const Estimate& x) {
  const double value = std::sqrt(x.value);
  return function_of(x, value, value == 0 ? 0 : 0.5 / value);
}

/// For a base of 0 or more.
inline Estimate pow(const Estimate& x, double exponent) {
  const double value = std::pow(x.value, exponent);
  return function_of(x, value, x.value == 0 ? 0 : exponent * value / x.value);
}

}  // namespace tensorop::reference
