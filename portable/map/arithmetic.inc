// Conversions, exact division and whole powers, in integer arithmetic that every device gets right.
// library.inc first defines hides_nan and the operations on a Wide.

#define keeping_nan(a, result) (hides_nan(a) ? (a) : (result))
#define SIZE_BITS(x) (as_uint(x) & 0x7fffffffu)

// Finite, and not 0.
INLINE bool is_ordinary(float x) {
  return SIZE_BITS(x) - 1u < 0x7f7fffffu;
}

// From 2^-100 to 2^100.
INLINE bool is_moderate(float x) {
  return SIZE_BITS(x) - (27u << 23) < (200u << 23);
}

RECORD(Unpacked) {
  int digits;    // The 24-bit significand.
  int exponent;  // Biased.
};

// Of an ordinary number, even a subnormal.
INLINE Unpacked unpacked(float x) {
  int shift = max(23 - top_bit(SIZE_BITS(x)), 0);
  Unpacked parts;
  parts.digits = to_int(((SIZE_BITS(x) << shift) & 0x7fffffu) | 0x800000u);
  parts.exponent = max(to_int(SIZE_BITS(x) >> 23), 1) - shift;
  return parts;
}

// Correctly rounded unless it is subnormal.
INLINE float exact_quotient(float dividend, float divisor) {
  uint negative = (as_uint(dividend) ^ as_uint(divisor)) & 0x80000000u;
  if (!is_ordinary(dividend) || !is_ordinary(divisor)) {
    if (is_nan(dividend) || is_nan(divisor) || SIZE_BITS(dividend) == SIZE_BITS(divisor)) return NAN;
    return as_float(negative | (SIZE_BITS(divisor) == 0u || !isfinite(dividend) ? 0x7f800000u : 0u));
  }
  Unpacked top = unpacked(dividend);
  Unpacked bottom = unpacked(divisor);
  int doubled = to_int(top.digits < bottom.digits);
  int digits = quotient_digits(top.digits << doubled, bottom.digits);
  int exponent = top.exponent - doubled - bottom.exponent + 127;
  return as_float(negative | to_uint(exponent < 1 ? 0 : exponent > 254 ? 0x7f800000 : ((exponent - 1) << 23) + digits));
}

// As fmod, by long division of the significands, eight bits at a time.
INLINE float exact_remainder(float dividend, float divisor) {
  if (!isfinite(dividend) || SIZE_BITS(divisor) - 1u >= 0x7f800000u) return NAN;
  if (SIZE_BITS(dividend) < SIZE_BITS(divisor)) return dividend;
  Unpacked top = unpacked(dividend);
  Unpacked bottom = unpacked(divisor);
  uint rest = to_uint(top.digits) % to_uint(bottom.digits);
  for (int gap = top.exponent - bottom.exponent; gap > 0; gap -= 8) {
    rest = (rest << min(gap, 8)) % to_uint(bottom.digits);
  }
  int shift = min(23 - top_bit(rest), bottom.exponent - 1);
  uint size = shift < 0 ? rest >> -shift : (to_uint(bottom.exponent - 1 - shift) << 23) + (rest << shift);
  return as_float((rest == 0u ? 0u : size) | (as_uint(dividend) & 0x80000000u));
}

// Keeps 24 bits, and sets the last of them if any that it drops is set.
INLINE float odd_float(bool negative, uint size) {
  uint below = (1u << max(top_bit(size) - 23, 0)) - 1u;
  return as_float(as_uint(to_float((size | ((size & below) + below)) & ~below)) | (negative ? 0x80000000u : 0u));
}

// Truncates to an integer type whose greatest value is `highest`. A NaN gives 0.
INLINE uint saturated(Real value, uint highest, bool has_sign) {
  Real limit = to_real(highest) + to_real(1);
  if (has_sign ? is_nan(value) : hides_nan(value)) return 0u;
  if (value >= limit) return highest;
  if (has_sign) return to_uint(to_int(fmax(value, -limit)));
  return value > 0.0f ? to_uint(value) : 0u;
}

// Both powers wrap.
INLINE uint whole_power(uint base, uint exponent) {
  uint power = 1u;
  for (; exponent != 0u; exponent >>= 1, base *= base) power *= (exponent & 1u) != 0u ? base : 1u;
  return power;
}

#if defined(WIDE_BITS) || defined(WORD_PAIRS)
INLINE Wide wide_power(Wide base, Wide exponent) {
  Wide power = make_wide(1u, 0u);
  for (; exponent != make_wide(0u, 0u); exponent = wide_right(exponent, 1), base = wide_mul(base, base)) {
    if ((wide_words(exponent).x & 1u) != 0u) power = wide_mul(power, base);
  }
  return power;
}
#endif

// For tensorop 0.3
