// A Wide, the 64-bit integer of formulas.inc, as a pair of words.

#include "wide_integers.glsl"

// Enough to move 64 bits.
#define Wide uvec2
#define make_wide uvec2
#define wide_words(a) (a)

#ifdef WORD_PAIRS
#define wide_of_int pair_of_int
#define wide_add pair_add
#define wide_sub pair_sub
#define wide_mul pair_mul
#define wide_quotient(a, b) pair_division(a, b).xy
#define wide_remainder(a, b) pair_division(a, b).zw
#define wide_negated(a) pair_negated_if(true, a)
#define wide_magnitude pair_magnitude
#define wide_left pair_left
#define wide_right pair_right
#define wide_less pair_less
#define wide_odd_float(negative, size) pair_float(negative, size, true)
#define wide_to_real float_of_wide

uvec2 wide_saturated(float value, bool has_sign) {
  int exponent = int(as_uint(fabs(value)) >> 23) - 127;
  bool negative = is_negative(value);
  if (is_nan(value) || exponent < 0 || (negative && !has_sign)) return PAIR(0u);
  if (exponent >= (has_sign ? 63 : 64)) return negative ? PAIR_SIGN : has_sign ? ~PAIR_SIGN : ~PAIR(0u);
  return pair_negated_if(negative, pair_right(uvec2(0u, as_uint(value) << 8) | PAIR_SIGN, 63 - exponent));
}

#ifdef INTEGER_POWERS
// The high half of the product, less at most 2.
uvec2 pair_mul_high(uvec2 a, uvec2 b) {
  return pair_add(wide_product(a.y, b.y), pair_add(PAIR(wide_product(a.x, b.y).y), PAIR(wide_product(a.y, b.x).y)));
}

// 2^(exponent * log2(size)) in fixed point, truncated and saturated. `size` is 2 or more, and `exponent` normal.
uvec2 fixed_point_power(uvec2 size, float exponent, uvec2 highest, bool has_sign) {
  int top = pair_top_bit(size);
  uvec2 logarithm = PAIR(uint(top));
  uvec2 rest = pair_left(size, 63 - top);
  // Each squaring gives one more of the logarithm's 58 bits after the point.
  for (uint left = 58u ^ unknown_zero; left > 0u; --left) {
    rest = pair_mul_high(rest, rest);
    logarithm = pair_left(logarithm, 1) | PAIR(rest.y >> 31);
    rest = pair_negative(rest) ? rest : pair_left(rest, 1);
  }
  logarithm = pair_mul_high(logarithm, uvec2(0u, as_uint(exponent) << 8) | PAIR_SIGN);
  int shift = int(as_uint(exponent) >> 23) - 126;
  if (pair_top_bit(logarithm) + shift > 63) return highest;
  logarithm = shift >= 0 ? pair_left(logarithm, shift) : pair_right(logarithm, min(-shift, 63));
  int whole = int(logarithm.y >> 26);
  if (whole >= 63 && has_sign) return highest;
  // Taylor's series of e^(fraction * log 2), with 62 bits after the point.
  uvec2 x = pair_mul_high(pair_left(logarithm, 6), uvec2(0xd1cf79abu, 0xb17217f7u));
  uvec2 sum = uvec2(0u, 1u << 30);
  for (uint term = 18u ^ unknown_zero; term > 0u; --term) {
    sum = pair_add(uvec2(0u, 1u << 30), pair_division(pair_mul_high(sum, x), PAIR(term)).xy);
  }
  // The root of a perfect power must not be truncated to the integer below.
  if (whole < 48) sum = pair_add(sum, PAIR(1u << 12));
  return whole == 63 ? pair_left(sum, 1) : pair_right(sum, 62 - whole);
}

// Of an integer, whose magnitude is `size`, by an exponent that is no small whole number.
uvec2 wide_truncated_power(float base, uvec2 size, float exponent, uvec2 highest, bool has_sign) {
  bool whole = !is_nan(exponent) && fabs(exponent) >= 16777216.0;
  if (base < 0.0 && !whole) return PAIR(0u);
  if (size == PAIR(1u)) return size;
  if (is_nan(exponent)) return PAIR(0u);
  if (size == PAIR(0u)) return is_negative(exponent) ? highest : size;
  if (fabs(exponent) < 1e-30) return PAIR(1u);
  return is_negative(exponent) ? PAIR(0u) : fixed_point_power(size, exponent, highest, has_sign);
}
#endif
#endif

// For tensorop 0.3
