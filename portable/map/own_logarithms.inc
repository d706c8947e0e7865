// The logarithm and what is built on it, for formulas with EXPONENTIALS. GLSL's own has only an absolute
// bound on its error near 1. The caller deals with a NaN.

#ifdef EXPONENTIALS
// A positive ordinary number as x 2^y, with x within a factor of sqrt(2) of 1.
vec2 near_one(float number) {
  int bits = int(as_uint(is_subnormal(number) ? lifted(number) : number));
  int exponent = (bits - 0x3f3504f3) >> 23;
  return vec2(as_float(uint(bits - (exponent << 23))), float(exponent - (is_subnormal(number) ? 64 : 0)));
}

// log(x) + small, rounded once.
float log_plus(float x, float small) {
  if (is_zero(x)) return -INFINITY;
  if (is_negative(x)) return NAN;
  if (!isfinite(x)) return x;
  vec2 parts = near_one(x);
  float f = exactly(parts.x - 1.0);
  float rest = exactly(f * f * (f * log_polynomial(f) - 0.5) + (parts.y * LN_2_LOW + small));
  return exactly(f + rest) + parts.y * LN_2_HIGH;
}

// For x of 0 or more. What 1 + x rounds away is put back.
float log1p(float x) {
  float sum = exactly(1.0 + x);
  return log_plus(sum, x < 1e7 ? exactly(x - exactly(sum - 1.0)) / sum : 0.0);
}

float own_asinh(float x) {
  float t = fabs(x);
  return copysign(t > 4096.0 ? log_plus(t, LN_2) : log1p(exactly(t + t * t / (1.0 + sqrt(1.0 + t * t)))), x);
}

float own_acosh(float x) {
  if (x < 1.0) return NAN;
  float t = exactly(x - 1.0);
  return x > 4096.0 ? log_plus(x, LN_2) : log1p(exactly(t + square_root(t * exactly(t + 2.0))));
}

float own_atanh(float x) {
  float t = fabs(x);
  if (t >= 1.0) return t > 1.0 ? NAN : copysign(INFINITY, x);
  return copysign(0.5 * log1p(exactly(2.0 * t / exactly(1.0 - t))), x);
}

// log2 of a positive ordinary number, as a head and a rest that have about 30 bits between them.
// It is 2 atanh(s) / log 2, with s = (m - 1) / (m + 1).
vec2 long_log2(float x) {
  vec2 parts = near_one(x);
  float top = exactly(parts.x - 1.0);
  float bottom = exactly(parts.x + 1.0);
  float bottom_rest = exactly(parts.x - exactly(head(bottom) - 1.0));
  float s_head = head(top / bottom);
  float s_rest = exactly(exactly(exactly(top - s_head * head(bottom)) - s_head * bottom_rest) / bottom);
  float s = exactly(s_head + s_rest);
  float tail = exactly(s_rest + exactly(s * s * s * atanh_polynomial(s * s)));
  float angle_head = head(s_head + tail);
  float angle_rest = exactly(exactly(s_head - angle_head) + tail);
  float high = exactly(angle_head * 2.884765625);
  float low = exactly(exactly(angle_head * 6.24456778e-4) + angle_rest * 2.88539008);
  float sum = head(parts.y + high + low);
  return vec2(sum, exactly(exactly(exactly(parts.y - sum) + high) + low));
}

// Of a base of 0 or more, but not 1, and an exponent but 0.
float positive_power(float base, float exponent) {
  if (!is_ordinary(base)) return is_zero(base) == is_negative(exponent) ? INFINITY : 0.0;
  exponent = clamp(exponent, -1e12, 1e12);
  vec2 logarithm = long_log2(base);
  float high = exactly(head(exponent) * logarithm.x);
  float low = exactly(exactly(exactly(exponent - head(exponent)) * logarithm.x) + exactly(exponent * logarithm.y));
  float n = rint(high + low);
  if (abs(n) > 200.0) return n > 0.0 ? INFINITY : 0.0;
  return scaled(exactly(1.0 + expm1_near_zero(exactly(exactly(high - n) + low) * LN_2)), int(n));
}

// Of numbers, with a base that is not 1 and an exponent that is not 0.
float general_power(float base, float exponent) {
  bool whole = off_zero(exponent) == rint(exponent);
  if (!whole && is_negative(base) && is_ordinary(base)) return NAN;
  float size = fabs(base) == 1.0 ? 1.0 : positive_power(fabs(base), exponent);
  bool odd = whole && abs(exponent) < 16777216.0 && (int(exponent) & 1) != 0;
  return odd ? copysign(size, base) : size;
}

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

#define log(x) log_plus(x, 0.0)
#define asinh own_asinh
#define acosh own_acosh
#define atanh own_atanh
#endif

// For tensorop 0.3
