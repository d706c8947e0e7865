// What element-wise formulas on pairs of words may call, beside wide_integers.glsl.
//
// From the host:
//   A_IS_SIGNED, B_IS_SIGNED, OUTPUT_IS_SIGNED  true or false, of the first two inputs and of the result

#include "wide_integers.glsl"

#ifdef WORD_PAIRS
#define BELOW_ZERO(x) (A_IS_SIGNED && pair_negative(x))
#define SIZE(x) pair_negated_if(BELOW_ZERO(x), x)
#define B_BELOW_ZERO (B_IS_SIGNED && pair_negative(b))
#define B_SIZE pair_negated_if(B_BELOW_ZERO, b)
#define PAIR_HIGHEST uvec2(0xffffffffu, OUTPUT_IS_SIGNED ? 0x7fffffffu : 0xffffffffu)

bool before(uvec2 a, uvec2 b) {
  return A_IS_SIGNED ? pair_less(a ^ PAIR_SIGN, b ^ PAIR_SIGN) : pair_less(a, b);
}

// Truncates and saturates, and gives 0 for NaN.
uvec2 pair_of_float(float value) {
  int exponent = int(as_uint(fabs(value)) >> 23) - 127;
  bool negative = is_negative(value);
  if (is_nan(value) || exponent < 0 || (negative && !OUTPUT_IS_SIGNED)) return PAIR(0u);
  if (exponent >= (OUTPUT_IS_SIGNED ? 63 : 64)) return negative ? PAIR_SIGN : PAIR_HIGHEST;
  return pair_negated_if(negative, pair_right(uvec2(0u, as_uint(value) << 8) | PAIR_SIGN, 63 - exponent));
}

// Wraps. To a negative power, every base but 1 and -1 truncates to 0.
uvec2 pair_power(uvec2 base, uvec2 exponent, bool inverted) {
  if (inverted && SIZE(base) != PAIR(1u)) return PAIR(0u);
  uvec2 power = PAIR(1u);
  for (; exponent != PAIR(0u); exponent = pair_right(exponent, 1), base = pair_mul(base, base)) {
    if ((exponent.x & 1u) != 0u) power = pair_mul(power, base);
  }
  return power;
}

// The high half of the product, less at most 2.
uvec2 pair_mul_high(uvec2 a, uvec2 b) {
  return pair_add(wide_product(a.y, b.y), pair_add(PAIR(wide_product(a.x, b.y).y), PAIR(wide_product(a.y, b.x).y)));
}

// 2^(exponent * log2(size)) in fixed point, truncated and saturated. `size` is 2 or more, and `exponent` normal.
uvec2 fixed_point_power(uvec2 size, float exponent) {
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
  if (pair_top_bit(logarithm) + shift > 63) return PAIR_HIGHEST;
  logarithm = shift >= 0 ? pair_left(logarithm, shift) : pair_right(logarithm, min(-shift, 63));
  int whole = int(logarithm.y >> 26);
  if (whole >= 63 && OUTPUT_IS_SIGNED) return PAIR_HIGHEST;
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

uvec2 pair_power_by_float(uvec2 base, float exponent) {
  float size = fabs(exponent);
  bool whole = !is_nan(exponent) && (size >= 16777216.0 || off_zero(size) == rint(size));
  if (whole && size < 2147483648.0) return pair_power(base, PAIR(uint(size)), is_negative(exponent) && size > 0.0);
  if (BELOW_ZERO(base) && !whole) return PAIR(0u);
  if (SIZE(base) == PAIR(1u)) return PAIR(1u);
  if (is_nan(exponent)) return PAIR(0u);
  if (base == PAIR(0u)) return is_negative(exponent) ? PAIR_HIGHEST : base;
  if (size < 1e-30) return PAIR(1u);
  return is_negative(exponent) ? PAIR(0u) : fixed_point_power(SIZE(base), size);
}
#endif

// For tensorop 0.3
