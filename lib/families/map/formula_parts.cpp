#include "families/map/formula_parts.hpp"

#include <cmath>

namespace tensorop::terms {
namespace {

Term negated_if(const Term& negate, const Term& value, DType type) {
  return converted(is_signed_integer(type) ? select(negate, -value, value) : value, type);
}

// Wraps. To a negative power, every base but 1 and -1 truncates to 0.
Term whole_power(const Term& base, const Term& exponent, const Term& inverted) {
  const bool wide = size_of(base.type()) == 8 || size_of(exponent.type()) == 8;
  const DType word = wide ? DType::u64 : DType::u32;
  const Term all(word, wide ? "wide_power({}, {})" : "whole_power({}, {})",
                 {converted(base, word), converted(exponent, word)});
  return select(inverted && magnitude(base) != 1, 0, all);
}

Term power_of_integer(const Term& base, const Term& exponent) {
  const DType type = base.type();
  const Term has_sign(DType::boolean, is_signed_integer(type) ? "true" : "false");
  const Term any(
      word_type(type),
      size_of(type) == 8 ? "wide_truncated_power({}, {}, {}, {}, {})" : "truncated_power({}, {}, {}, {}, {})",
      {to_real(base), magnitude(base), exponent, word_literal(type, highest_of(type)), has_sign},
      exponentials | full_precision | integer_powers);
  const Term is_small_and_whole = fabs(exponent) < 0x1p31 && off_zero(exponent) == rint(exponent);
  return select(is_small_and_whole, whole_power(base, truncated(fabs(exponent)), exponent < 0), any);
}

Term real_power(const Term& base, const Term& exponent) {
  return call("power", {base, exponent}, exponentials | full_precision);
}

// As a float, a large exponent loses its last bits. They decide the sign, and count for a base near 1.
Term power_by_integer(const Term& base, const Term& exponent) {
  const Term rounded = to_real(exponent);
  const Term plain = real_power(fabs(base), rounded);
  const Term gap = exactly(fabs(base) - 1);
  const Term lost = to_real(converted(exponent, DType::i32) - truncated(exactly(rounded)));
  const Term size = select(fabs(gap) < 1e-4 && fabs(rounded) < 2e9, plain * (1 + gap * lost), plain);
  return select((converted(exponent, DType::u32) & 1) != 0, copysign(size, base), size);
}

}  // namespace

Term sign_bit(const Term& a) {
  return word_literal(a.type(), Bits{1} << (8 * size_of(a.type()) - 1));
}

Term all_bits(const Term& a) {
  return word_literal(a.type(), UINT64_MAX >> (64 - 8 * size_of(a.type())));
}

Term bits_like(const Term& a, double number) {
  return word_literal(a.type(), float_bits(a.type(), number));
}

Term size_bits(const Term& a) {
  return bits(a) & ~sign_bit(a);
}

Term with_bits(const Term& a, const Term& new_bits) {
  return a.is_real() ? element(a.type(), new_bits) : converted(new_bits, a.type());
}

Term with_sign_of(const Term& a, const Term& value) {
  const Term size = bits(converted(fabs(value), a.type()));
  return with_bits(a, select(has_nan_bits(a), bits(a), size | (bits(a) & sign_bit(a))));
}

Term has_nan_bits(const Term& a) {
  return a.is_real() ? size_bits(a) > bits_like(a, INFINITY) : Term(DType::boolean, "false");
}

Term are_ordered(const Term& a, const Term& b) {
  return !has_nan_bits(a) && !has_nan_bits(b);
}

Term key(const Term& a) {
  if (a.is_real()) return bits(a) ^ select(bits(a) >= sign_bit(a), all_bits(a), sign_bit(a));
  return is_signed_integer(a.type()) ? bits(a) ^ sign_bit(a) : bits(a);
}

Term from_key(const Term& a, const Term& ordered) {
  if (a.is_real()) return ordered ^ select(ordered >= sign_bit(a), sign_bit(a), all_bits(a));
  return is_signed_integer(a.type()) ? ordered ^ sign_bit(a) : ordered;
}

Term level(const Term& a) {
  if (!a.is_real()) return a.type() == DType::boolean ? min(bits(a), 1) : key(a);
  const Term sign = sign_bit(a);
  return select(bits(a) >= sign, sign - (bits(a) - sign), sign + bits(a));
}

Term picked(const Term& a, const Term& a_wins, const Term& b) {
  return element(a.type(), select(has_nan_bits(a) || (!has_nan_bits(b) && a_wins), bits(a), bits(b)));
}

Term exactly(const Term& x) {
  return call("exactly", {x});
}

Term fabs(const Term& x) {
  return call("fabs", {x});
}

Term rint(const Term& x) {
  return call("rint", {x});
}

Term copysign(const Term& size, const Term& sign) {
  return call("copysign", {size, sign});
}

Term off_zero(const Term& x) {
  return call("off_zero", {x});
}

Term inverse(const Term& x) {
  return call("inverse", {x}, short_forms);
}

Term exact_quotient(const Term& dividend, const Term& divisor) {
  return {DType::f32, "to_real(exact_quotient({}, {}))", {dividend, divisor}};
}

Term exp(const Term& x) {
  return call("exp", {x}, exponentials);
}

Term expm1(const Term& x) {
  return call("expm1", {x}, exponentials);
}

Term times_sigmoid(const Term& x, const Term& z) {
  return call("times_sigmoid", {x, z}, exponentials);
}

Term truncated(const Term& x) {
  return {DType::i32, "to_int({})", {x}};
}

Term product(const Term& a, const Term& b) {
  return a.is_real() ? call("product", {a, b}) : a * b;
}

Term divided(const Term& a, const Term& b) {
  if (a.is_real()) return call("real_quotient", {a, b});
  const Term size = select(magnitude(b) == 0, 0, magnitude(a) / magnitude(b));
  return negated_if(is_below_zero(a) != is_below_zero(b), size, a.type());
}

Term remainder(const Term& a, const Term& b) {
  if (a.is_real()) return call("fmod", {a, b});
  return negated_if(is_below_zero(a), select(magnitude(b) == 0, 0, magnitude(a) % magnitude(b)), a.type());
}

Term power(const Term& base, const Term& exponent) {
  if (base.is_real())
    return exponent.is_real() ? real_power(base, exponent) : power_by_integer(base, exponent);
  return converted(exponent.is_real() ? power_of_integer(base, exponent)
                                      : whole_power(base, magnitude(exponent), is_below_zero(exponent)),
                   base.type());
}

Term folded(std::span<const Term> operands, Term (*combine)(const Term&, const Term&)) {
  Term so_far = operands.front();
  for (const Term& next : operands.subspan(1)) so_far = combine(so_far, next);
  return so_far;
}

Term mean(std::span<const Term> operands, const Term& weight, const Term& divisor) {
  if (operands.size() == 1) return operands.front();
  Term sum = operands.front() * weight;
  Term shrunk = exactly(operands.front() * exactly(weight * 0x1p-32));
  for (const Term& next : operands.subspan(1)) {
    sum = exactly(sum + next);
    shrunk = shrunk + exactly(next * 0x1p-32);
  }
  return select(is_finite(sum), divided(sum, divisor),
                call("scaled_back", {divided(shrunk, divisor), 0x1p32}));
}

Term quantized(std::span<const Term> operands, DType precision) {
  const Term x = converted(operands[0], precision);
  const Term scale = converted(operands[1], precision);
  const Term zero_point = operands.size() > 2 ? to_real(operands[2]) : 0;
  if (precision == DType::f64) return rint(x / scale) + zero_point;
  const auto whole = [&](const Term& quotient) { return rint(converted(quotient, precision)); };
  // An estimate of the quotient settles nearly every element.
  const Term low = whole(x / scale * 0.999999);
  const Term is_open =
      low != whole(x / scale * 1.000001) || !Term(DType::boolean, "is_moderate({})", {scale});
  return select(is_open, whole(exact_quotient(x, scale)), low) + zero_point;
}

Term limited(const Term& x, const Term& limit) {
  return select(is_nan(x), x, select(fabs(x) > limit, copysign(limit, x), x));
}

Term quantized_to_float(std::span<const Term> operands, DType precision) {
  const Term x = converted(operands[0], precision);
  const Term scale = converted(operands[1], precision);
  const Term quotient = converted(precision == DType::f64 ? x / scale : exact_quotient(x, scale), precision);
  return limited(operands.size() > 3 ? quotient + operands[2] : quotient, operands.back());
}

}  // namespace tensorop::terms
