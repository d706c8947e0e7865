// The logarithm and what is built on it, in place of a language's own. GLSL's has only an absolute bound on its error
// near 1, and PoCL's cannot be vectorised. The caller deals with a NaN.

#ifdef EXPONENTIALS
#undef log
#undef log1p
#undef asinh
#undef acosh
#undef atanh

// A positive ordinary number as x 2^y, with x within a factor of sqrt(2) of 1.
INLINE float2 near_one(float number) {
  int bits = to_int(as_uint(is_subnormal(number) ? lifted(number) : number));
  int exponent = (bits - 0x3f3504f3) >> 23;
  return make_float2(as_float(to_uint(bits - (exponent << 23))), to_float(exponent - (is_subnormal(number) ? 64 : 0)));
}

// log(x) + small, rounded once.
INLINE float log_plus(float x, float small) {
  if (is_zero(x)) return -INFINITY;
  if (is_negative(x)) return NAN;
  if (!isfinite(x)) return x;
  float2 parts = near_one(x);
  float f = exactly(parts.x - 1.0f);
  float rest = exactly(f * f * (f * log_polynomial(f) - 0.5f) + (parts.y * LN_2_LOW + small));
  return exactly(f + rest) + parts.y * LN_2_HIGH;
}

// For x of 0 or more. What 1 + x rounds away is put back.
#define log1p own_log1p
INLINE float own_log1p(float x) {
  float sum = exactly(1.0f + x);
  return log_plus(sum, x < 1e7f ? exactly(x - exactly(sum - 1.0f)) / sum : 0.0f);
}

INLINE float own_asinh(float x) {
  float t = fabs(x);
  return copysign(t > 4096.0f ? log_plus(t, LN_2) : log1p(exactly(t + t * t / (1.0f + sqrt(1.0f + t * t)))), x);
}

INLINE float own_acosh(float x) {
  if (x < 1.0f) return NAN;
  float t = exactly(x - 1.0f);
  return x > 4096.0f ? log_plus(x, LN_2) : log1p(exactly(t + square_root(t * exactly(t + 2.0f))));
}

INLINE float own_atanh(float x) {
  float t = fabs(x);
  if (t >= 1.0f) return t > 1.0f ? NAN : copysign(INFINITY, x);
  return copysign(0.5f * log1p(exactly(2.0f * t / exactly(1.0f - t))), x);
}

// log2 of a positive ordinary number, as a head and a rest that have about 30 bits between them.
// It is 2 atanh(s) / log 2, with s = (m - 1) / (m + 1).
INLINE float2 long_log2(float x) {
  float2 parts = near_one(x);
  float top = exactly(parts.x - 1.0f);
  float bottom = exactly(parts.x + 1.0f);
  float bottom_rest = exactly(parts.x - exactly(head(bottom) - 1.0f));
  float s_head = head(top / bottom);
  float s_rest = exactly(exactly(exactly(top - s_head * head(bottom)) - s_head * bottom_rest) / bottom);
  float s = exactly(s_head + s_rest);
  float tail = exactly(s_rest + exactly(s * s * s * atanh_polynomial(s * s)));
  float angle_head = head(s_head + tail);
  float angle_rest = exactly(exactly(s_head - angle_head) + tail);
  float high = exactly(angle_head * 2.884765625f);
  float low = exactly(exactly(angle_head * 6.24456778e-4f) + angle_rest * 2.88539008f);
  float sum = head(parts.y + high + low);
  return make_float2(sum, exactly(exactly(exactly(parts.y - sum) + high) + low));
}

// Of a base of 0 or more, but not 1, and an exponent but 0.
INLINE float positive_power(float base, float exponent) {
  if (!is_ordinary(base)) return is_zero(base) == is_negative(exponent) ? INFINITY : 0.0f;
  exponent = clamp(exponent, -1e12f, 1e12f);
  float2 logarithm = long_log2(base);
  float high = exactly(head(exponent) * logarithm.x);
  float low = exactly(exactly(exactly(exponent - head(exponent)) * logarithm.x) + exactly(exponent * logarithm.y));
  float n = rint(high + low);
  if (fabs(n) > 200.0f) return n > 0.0f ? INFINITY : 0.0f;
  return scaled(exactly(1.0f + expm1_near_zero(exactly(exactly(high - n) + low) * LN_2)), to_int(n));
}

// Of numbers, with a base that is not 1 and an exponent that is not 0.
INLINE float general_power(float base, float exponent) {
  bool whole = off_zero(exponent) == rint(exponent);
  if (!whole && is_negative(base) && is_ordinary(base)) return NAN;
  float size = fabs(base) == 1.0f ? 1.0f : positive_power(fabs(base), exponent);
  bool odd = whole && fabs(exponent) < 16777216.0f && (to_int(exponent) & 1) != 0;
  return odd ? copysign(size, base) : size;
}

#define log(x) log_plus(x, 0.0f)
#define asinh own_asinh
#define acosh own_acosh
#define atanh own_atanh
#endif

// For tensorop 0.3
