#include "reference/element_functions.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>
#include <map>
#include <numbers>

#include "reference/sum.hpp"
#include "tensor/narrow_floats.hpp"

namespace tensorop::reference {
namespace {

using Operands = std::span<const Element>;

/// Of a float and up to two further numbers, in double.
template <typename Function>
ElementFunction real(Function function) {
  return [=](Operands x, DType type) {
    if constexpr (std::is_invocable_v<Function, double>) {
      return float_bits(type, function(x[0].real()));
    } else if constexpr (std::is_invocable_v<Function, double, double>) {
      return float_bits(type, function(x[0].real(), x[1].real()));
    } else {
      return float_bits(type, function(x[0].real(), x[1].real(), x[2].real()));
    }
  };
}

template <typename Floats, typename Integers>
ElementFunction numeric(Floats floats, Integers integers) {
  return [=](Operands x, DType type) {
    return is_float(type) ? float_bits(type, floats(x[0].real(), x[1].real())) : integers(x[0], x[1]);
  };
}

/// For operands that are compared or combined as they are stored.
template <typename Function>
ElementFunction stored(Function function) {
  return [=](Operands x, DType) -> Bits { return function(x); };
}

ElementFunction to_whole(double (*function)(double)) {
  return [=](Operands x, DType type) {
    return std::isnan(x[0].real()) ? x[0].bits : float_bits(type, function(x[0].real()));
  };
}

inline std::partial_ordering order(Element a, Element b) {
  if (is_float(a.type)) return a.real() <=> b.real();
  if (is_signed_integer(a.type)) return to_signed(a.type, a.bits) <=> to_signed(b.type, b.bits);
  return a.extended() <=> b.extended();
}

/// The first NaN, or else the greater or the lesser, where -0 is below +0.
inline Element extreme(Element a, Element b, bool greatest) {
  if (const double x = a.real(), y = b.real(); std::islessgreater(x, y)) {
    // Without a branch, which would be guessed wrong half the time.
    const Bits takes_b = -static_cast<Bits>((x < y) == greatest);
    return {a.type, (b.bits & takes_b) | (a.bits & ~takes_b)};
  }
  if (std::isnan(a.real())) return a;
  if (std::isnan(b.real())) return b;
  const bool a_is_less = order(a, b) == 0 ? std::signbit(a.real()) : order(a, b) < 0;
  return a_is_less == greatest ? b : a;
}

Bits extreme_of(Operands x, bool greatest) {
  Element best = x[0];
  for (const Element other : x.subspan(1)) best = extreme(best, other, greatest);
  return best.bits;
}

double sum_of(Operands x) {
  double sum = -0.0;
  for (const Element term : x) sum += term.real();
  return sum;
}

// The last operand is the divisor.
Bits mean_of(Operands x, DType type) {
  const Operands terms = x.first(x.size() - 1);
  if (const double sum = sum_of(terms); std::isfinite(sum)) return float_bits(type, sum / x.back().real());
  Sum wide;
  for (const Element term : terms) wide.add(term.real());
  return float_bits(type, wide.over(x.back().real()).value);
}

Bits sign_bit(DType type) {
  return Bits{1} << (8 * size_of(type) - 1);
}

Bits sign(Operands x, DType type) {
  const double value = x[0].real();
  if (std::isnan(value)) return x[0].bits;
  const int direction = value == 0 ? 0 : value > 0 ? 1 : -1;
  return is_float(type) ? float_bits(type, direction) : static_cast<Bits>(direction);
}

Bits integer_quotient(Element a, Element b) {
  if (b.bits == 0) return 0;
  const Bits size = a.magnitude() / b.magnitude();
  return a.negative() != b.negative() ? -size : size;
}

Bits truncated_remainder(Element a, Element b) {
  return b.bits == 0 ? 0 : a.extended() - integer_quotient(a, b) * b.extended();
}

Bits floored_remainder(Element a, Element b) {
  const Bits rest = truncated_remainder(a, b);
  return rest != 0 && a.negative() != b.negative() ? rest + b.extended() : rest;
}

double floored_modulus(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Bits distance(Element a, Element b) {
  const Bits size = order(a, b) < 0 ? b.extended() - a.extended() : a.extended() - b.extended();
  return std::min(size, highest_of(a.type));
}

Bits shifted(Element value, Element amount, bool left) {
  if (amount.bits >= Bits{8} * size_of(value.type)) return !left && value.negative() ? ~Bits{0} : 0;
  if (left) return value.bits << amount.bits;
  return value.negative() ? to_signed(value.type, value.bits) >> amount.bits : value.bits >> amount.bits;
}

Bits saturated(double value, DType type) {
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(highest_of(type))) return highest_of(type);
  if (value <= static_cast<double>(lowest_of(type))) return lowest_of(type);
  return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

// To a double whose last bit stands for all that it drops, which keeps one later rounding right.
double odd_double(Element x) {
  if (is_float(x.type)) return x.real();
  Bits size = x.magnitude();
  if (size >> 53 != 0 && size % 2048 != 0) size = (size - size % 2048) | 2048;
  return x.negative() ? -static_cast<double>(size) : static_cast<double>(size);
}

Bits cast(Element x, DType type) {
  if (type == DType::boolean) return x.real() != 0 ? 1 : 0;
  if (type == x.type) return x.bits;
  if (!is_float(type)) return is_float(x.type) ? saturated(x.real(), type) : x.extended();
  return float_bits(type, type == DType::f64 ? x.real() : odd_double(x));
}

Bits integer_power(Element base, Bits exponent, bool inverted) {
  if (inverted && base.magnitude() != 1) return 0;
  Bits power = 1;
  for (int bit = 63; bit >= 0; --bit) power *= power * ((exponent >> bit & 1) != 0 ? base.extended() : 1);
  return power;
}

Bits power(Operands x, DType type) {
  const double base = x[0].real();
  const double exponent = x[1].real();
  // The C library makes an exception of a signalling NaN.
  if (exponent == 0 || base == 1) return is_float(type) ? float_bits(type, 1) : 1;
  if (is_integer(x[1].type)) {
    if (is_integer(type)) return integer_power(x[0], x[1].magnitude(), exponent < 0);
    const double size = std::pow(std::abs(base), exponent);
    return float_bits(type, x[1].bits % 2 == 1 ? std::copysign(size, base) : size);
  }
  if (is_float(type)) return float_bits(type, std::pow(base, exponent));
  if (std::abs(exponent) < 0x1p31 && exponent == std::trunc(exponent))
    return integer_power(x[0], static_cast<Bits>(std::abs(exponent)), exponent < 0);
  return saturated(std::pow(base, exponent), type);
}

double quotient_in(DType precision, Operands x) {
  const double quotient =
      to_double(precision, cast(x[0], precision)) / to_double(precision, cast(x[1], precision));
  return to_double(precision, float_bits(precision, quotient));
}

ElementFunction quantize(DType precision) {
  return [=](Operands x, DType type) {
    return saturated(std::nearbyint(quotient_in(precision, x)) + (x.size() > 2 ? x[2].real() : 0), type);
  };
}

// The last operand is the type's greatest number if it saturates, and otherwise infinite.
ElementFunction quantize_to_float(DType precision) {
  return [=](Operands x, DType type) {
    const double quotient = quotient_in(precision, x);
    return narrow_bits(type, x.size() > 3 ? quotient + x[2].real() : quotient,
                       std::isfinite(x.back().real()));
  };
}

Bits shrink(Operands x, DType type) {
  const bool below =
      is_float(type) ? x[0].real() < -x[1].real() : x[0].negative() && x[0].magnitude() > x[1].magnitude();
  if (!below && !(is_float(type) ? x[0].real() > x[1].real() : order(x[0], x[1]) > 0)) return 0;
  if (is_float(type)) return float_bits(type, x[0].real() + (below ? x[2].real() : -x[2].real()));
  return below ? x[0].bits + x[2].bits : x[0].bits - x[2].bits;
}

template <typename Real>
Real sigmoid(Real x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

template <typename Real>
Real softplus(Real x) {
  return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x));
}

/// x times a gate that closes faster than x grows, so that an infinity gives the limit.
template <typename Gate>
double gated(double x, const Gate& gate) {
  const double opening = gate(x);
  if (opening >= std::numeric_limits<double>::min()) return x * opening;
  // A subnormal gate has lost digits that the product still needs.
  const long double narrow_opening = gate(static_cast<long double>(x));
  return narrow_opening == 0 ? std::copysign(0.0, x) : static_cast<double>(x * narrow_opening);
}

// The quotient, or its exponential, may be out of a double's range where the result is not.
double celu(double x, double alpha) {
  return x < 0 ? static_cast<double>(alpha * std::expm1(static_cast<long double>(x) / alpha)) : x;
}

double gelu(double value) {
  return gated(value, [](auto x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
}

double gelu_tanh(double value) {
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  return gated(value, [=](auto x) { return sigmoid(slope * (x + 0.044715 * x * x * x)); });
}

double mish(double value) {
  return gated(value, [](auto x) { return std::tanh(softplus(x)); });
}

double swish(double value, double alpha) {
  return gated(value, [=](auto x) { return sigmoid(alpha * x); });
}

using Table = std::map<std::string_view, ElementFunction>;

Table unary_functions() {
  return {
      {"abs", [](Operands x,
                 DType type) { return is_float(type) ? x[0].bits & ~sign_bit(type) : x[0].magnitude(); }},
      {"neg",
       [](Operands x, DType type) { return is_float(type) ? x[0].bits ^ sign_bit(type) : -x[0].bits; }},
      {"sign", sign},
      {"ceil", to_whole([](double x) { return std::ceil(x); })},
      {"floor", to_whole([](double x) { return std::floor(x); })},
      {"round", to_whole([](double x) { return std::nearbyint(x); })},
      {"sqrt", real([](double x) { return std::sqrt(x); })},
      {"rsqrt", real([](double x) { return 1 / std::sqrt(x); })},
      {"reciprocal", real([](double x) { return 1 / x; })},
      {"exp", real([](double x) { return std::exp(x); })},
      {"log", real([](double x) { return std::log(x); })},
      {"sin", real([](double x) { return std::sin(x); })},
      {"cos", real([](double x) { return std::cos(x); })},
      {"tan", real([](double x) { return std::tan(x); })},
      {"asin", real([](double x) { return std::asin(x); })},
      {"acos", real([](double x) { return std::acos(x); })},
      {"atan", real([](double x) { return std::atan(x); })},
      {"sinh", real([](double x) { return std::sinh(x); })},
      {"cosh", real([](double x) { return std::cosh(x); })},
      {"tanh", real([](double x) { return std::tanh(x); })},
      {"asinh", real([](double x) { return std::asinh(x); })},
      {"acosh", real([](double x) { return std::acosh(x); })},
      {"atanh", real([](double x) { return std::atanh(x); })},
      {"erf", real([](double x) { return std::erf(x); })},
      {"is_nan", stored([](Operands x) { return std::isnan(x[0].real()); })},
      {"is_inf",
       stored([](Operands x) { return std::isinf(x[0].real()) && x[x[0].negative() ? 2 : 1].bits != 0; })},
      {"not", stored([](Operands x) { return x[0].bits == 0; })},
      {"bitwise_not", stored([](Operands x) { return ~x[0].bits; })},
  };
}

Table activations() {
  return {
      {"relu", stored([](Operands x) {
         return extreme(x[0], {x[0].type, 0}, true).bits;
       })},
      {"clip", stored([](Operands x) { return extreme(extreme(x[0], x[1], true), x[2], false).bits; })},
      {"thresholded_relu", stored([](Operands x) { return x[0].real() > x[1].real() ? x[0].bits : 0; })},
      {"shrink", shrink},
      {"leaky_relu", real([](double x, double alpha) { return x < 0 ? alpha * x : x; })},
      {"prelu",
       numeric([](double x, double slope) { return x < 0 ? slope * x : x; },
               [](Element x, Element slope) { return x.negative() ? x.bits * slope.bits : x.bits; })},
      {"elu", real([](double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; })},
      {"selu", real([](double x, double alpha, double gamma) {
         return gamma * (x < 0 ? alpha * std::expm1(x) : x);
       })},
      {"celu", real(celu)},
      {"sigmoid", real(sigmoid<double>)},
      {"hard_sigmoid", real([](double x, double alpha, double beta) {
         return std::clamp(std::fma(alpha, x, beta), 0.0, 1.0);
       })},
      {"hard_swish", real([](double x) { return x <= -3 ? -0.0 : x * std::min((x + 3) / 6, 1.0); })},
      {"gelu", real(gelu)},
      {"gelu_tanh", real(gelu_tanh)},
      {"softplus", real(softplus<double>)},
      {"softsign",
       real([](double x) { return std::isinf(x) ? std::copysign(1.0, x) : x / (1 + std::abs(x)); })},
      {"mish", real(mish)},
      {"swish", real(swish)},
      {"swiglu", real([](double a, double b, double alpha) {
         return (std::isfinite(a) && std::isinf(b) ? a : swish(a, alpha)) * b;
       })},
  };
}

Table functions_of_several() {
  return {
      {"add", numeric([](double a, double b) { return a + b; },
                      [](Element a, Element b) { return a.bits + b.bits; })},
      {"sub", numeric([](double a, double b) { return a - b; },
                      [](Element a, Element b) { return a.bits - b.bits; })},
      {"mul", numeric([](double a, double b) { return a * b; },
                      [](Element a, Element b) { return a.bits * b.bits; })},
      {"div", numeric([](double a, double b) { return a / b; }, integer_quotient)},
      {"fmod", numeric([](double a, double b) { return std::fmod(a, b); }, truncated_remainder)},
      {"mod", numeric(floored_modulus, floored_remainder)},
      {"absdiff", numeric([](double a, double b) { return std::abs(a - b); }, distance)},
      {"pow", power},
      {"max", stored([](Operands x) { return extreme_of(x, true); })},
      {"min", stored([](Operands x) { return extreme_of(x, false); })},
      {"sum", [](Operands x, DType type) { return float_bits(type, sum_of(x)); }},
      {"mean", mean_of},
      {"and", stored([](Operands x) { return x[0].bits != 0 && x[1].bits != 0; })},
      {"or", stored([](Operands x) { return x[0].bits != 0 || x[1].bits != 0; })},
      {"xor", stored([](Operands x) { return (x[0].bits != 0) != (x[1].bits != 0); })},
      {"bitwise_and", stored([](Operands x) { return x[0].bits & x[1].bits; })},
      {"bitwise_or", stored([](Operands x) { return x[0].bits | x[1].bits; })},
      {"bitwise_xor", stored([](Operands x) { return x[0].bits ^ x[1].bits; })},
      {"shift_left", stored([](Operands x) { return shifted(x[0], x[1], true); })},
      {"shift_right", stored([](Operands x) { return shifted(x[0], x[1], false); })},
      {"equal", stored([](Operands x) { return order(x[0], x[1]) == 0; })},
      {"less", stored([](Operands x) { return order(x[0], x[1]) < 0; })},
      {"less_or_equal", stored([](Operands x) { return order(x[0], x[1]) <= 0; })},
      {"greater", stored([](Operands x) { return order(x[0], x[1]) > 0; })},
      {"greater_or_equal", stored([](Operands x) { return order(x[0], x[1]) >= 0; })},
      {"where", stored([](Operands x) { return x[x[0].bits != 0 ? 1 : 2].bits; })},
  };
}

Table conversions() {
  return {
      {"cast", [](Operands x, DType type) { return cast(x[0], type); }},
      {"cast_within", [](Operands x, DType type) { return narrow_bits(type, x[0].real(), true); }},
      {"cast_to_power",
       [](Operands x, DType type) {
         return narrow_bits(type, odd_double(x[0]), x[1].bits != 0, static_cast<PowerRounding>(x[2].bits));
       }},
      {"wrap", stored([](Operands x) {
         return std::abs(x[0].real()) < 0x1p31 ? static_cast<std::int64_t>(x[0].real()) : 0;
       })},
      {"wrap_nearest", stored([](Operands x) {
         return std::abs(x[0].real()) < 0x1p30 ? static_cast<std::int64_t>(std::round(x[0].real())) : 0;
       })},
      {"quantize_in_f16", quantize(DType::f16)},
      {"quantize_in_bf16", quantize(DType::bf16)},
      {"quantize_in_f32", quantize(DType::f32)},
      {"quantize_in_f64", quantize(DType::f64)},
      {"quantize_to_float_in_f16", quantize_to_float(DType::f16)},
      {"quantize_to_float_in_bf16", quantize_to_float(DType::bf16)},
      {"quantize_to_float_in_f32", quantize_to_float(DType::f32)},
      {"quantize_to_float_in_f64", quantize_to_float(DType::f64)},
      {"dequantize", real([](double x, double scale) { return x * scale; })},
      {"dequantize_from_zero_point",
       real([](double x, double scale, double zero) { return (x - zero) * scale; })},
  };
}

}  // namespace

const ElementFunction& element_function(std::string_view name) {
  static const Table functions = [] {
    Table all;
    for (const auto part : {unary_functions, activations, functions_of_several, conversions})
      all.merge(part());
    return all;
  }();
  return functions.at(name);
}

}  // namespace tensorop::reference
