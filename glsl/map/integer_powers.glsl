// Powers of integers by any exponent, without f64.

#ifdef INTEGER_POWERS
float power(float base, float exponent);

// These numbers are sums of two floats, which hold about 44 bits.
vec2 long_sum(float large, float small) {
  float sum = exactly(large + small);
  return vec2(sum, exactly(exactly(large - sum) + small));
}

vec2 long_product(vec2 a, vec2 b) {
  float high = exactly(a.x * b.x);
  return long_sum(high, exactly(exactly(fused(a.x, b.x, -high)) + exactly(a.x * b.y + a.y * b.x)));
}

vec2 long_root(vec2 a) {
  float high = exactly(sqrt(a.x));
  return long_sum(high, exactly((a.y - exactly(fused(high, high, -a.x))) / (2.0 * high)));
}

// Of an integer, whose magnitude is `size`, by an exponent that is no small whole number. A float has too
// few digits for the result, so each bit of the exponent's fraction takes a long square root.
uint truncated_power(float base, uint size, float exponent, uint highest, bool has_sign) {
  float limit = float(highest) + 1.0;
  float estimate = power(base, exponent);
  if (!isfinite(estimate) || estimate < 1.5 || estimate > 1.01 * limit) {
    return saturated(size > 1u && is_negative(exponent) ? 0.0 : estimate, highest, has_sign);
  }
  vec2 factor = long_sum(float(size & 0xffff0000u), float(size & 0xffffu));
  vec2 value = vec2(1.0, 0.0);
  for (int bit = 30; bit >= 0; --bit) {
    value = long_root(fract(exponent * TWO_TO(bit)) >= 0.5 ? long_product(value, factor) : value);
  }
  for (int rest = int(exponent); rest > 0; --rest) value = long_product(value, factor);
  // The root of a perfect power must not be truncated to the integer below.
  float beyond = floor(exactly(fract(value.x) + value.y) + value.x * TWO_TO(-40));
  if (value.x >= limit) return highest - uint(value.x > limit ? 0.0 : max(-beyond - 1.0, 0.0));
  return min(uint(value.x) + uint(int(beyond)), highest);
}
#endif

// For tensorop 0.3
