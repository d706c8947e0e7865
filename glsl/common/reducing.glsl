// The part of GLSL's language layer that reducers need.

#include "subnormals.glsl"

// GLSL's log is undefined at 0 and below.
float natural_log(float value) {
  return value > 0.0 ? log(value) : as_float(value == 0.0 ? 0xff800000u : 0x7fc00000u);
}

// All ones if the top bit is set.
#define sign_mask(bits) uint(int(bits) >> 31)

// Of an addition to `a` that gave `sum`.
#define carry_of(a, sum) ((sum) < (a) ? 1u : 0u)

// For 0 < small <= large. GLSL's division is only promised for divisors up to 2^126.
float power_of_ratio(float small, float large, float power) {
  float scale = large > 1e30 ? 0.25 : 1.0;
  float ratio = small == large ? 1.0 : (small * scale) / (large * scale);
  return ratio > 0.0 ? pow(ratio, power) : 0.0;
}

// A value as x times 2^y, with the size of x from 1/2 to 1 unless it is 0 or not finite.
vec2 fraction_and_exponent(float value) {
  uint bits = as_uint(is_subnormal(value) ? lifted(value) : value);
  int exponent = int(bits >> 23) & 255;
  if (!within(exponent - 1, 254)) return vec2(value, 0.0);
  return vec2(as_float((bits & 0x807fffffu) | 0x3f000000u), exponent - (is_subnormal(value) ? 190 : 126));
}

// In two steps, since GLSL's ldexp is undefined beyond the range.
float times_two_to(float fraction, float exponent) {
  int whole = int(clamp(exponent, -200.0, 200.0));
  return exactly(fraction * TWO_TO(whole >> 1)) * TWO_TO(whole - (whole >> 1));
}

// pow rounds y log2(x), which costs digits far from 1. So x's exponent is multiplied apart, and exactly.
float wide_power(float x, float y) {
  if (y == 0.0) return 1.0;
  if (is_nan(x)) return x;
  if (x == 0.0 || isinf(x)) return (x == 0.0) == (y < 0.0) ? as_float(0x7f800000u) : 0.0;
  int exponent = clamp(int(as_uint(x) >> 23) - 127, -126, 126);
  float y_head = as_float(as_uint(y) & 0xffffff00u);
  float near = exp2(y * log2(x * as_float(uint(127 - exponent) << 23)) + (y - y_head) * float(exponent));
  return exactly(near) * exactly(exp2(y_head * float(exponent)));
}

// For tensorop 0.3
