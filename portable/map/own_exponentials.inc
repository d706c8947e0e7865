// The exponential and what is built on it, in place of a language's own. GLSL's are too imprecise for f32, and are used
// only for a SHORT_RESULT. PoCL's cannot be vectorised. The caller deals with a NaN.

#ifdef EXPONENTIALS
// A driver's header may have made macros of its functions.
#undef exp
#undef expm1
#undef sinh
#undef cosh
#undef tanh
#undef erf

#define LOG2_E 1.44269504f
#define LN_2 0.693147181f
// The first part has an exact product with any exponent.
#define LN_2_HIGH 0.693359375f
#define LN_2_LOW (-2.12194440e-4f)

// In two steps, since 2^exponent itself may be out of range.
INLINE float scaled(float x, int exponent) {
  return exactly(x * TWO_TO(exponent >> 1)) * TWO_TO(exponent - (exponent >> 1));
}

// For |r| up to half of log 2.
INLINE float expm1_near_zero(float r) {
  return exactly(r + exactly(r * r * exp_polynomial(r)));
}

// e^(high + low) times 2^shift, without rounding the sum.
INLINE float exp_of_sum(float high, float low, int shift) {
  high = clamp(high, -150.0f, 150.0f);
  float n = rint((high + low) * LOG2_E);
  float r = exactly(exactly(high - n * LN_2_HIGH) + exactly(low - n * LN_2_LOW));
  return scaled(exactly(1.0f + expm1_near_zero(r)), to_int(n) + shift);
}

#ifdef SHORT_RESULT
INLINE float own_exp(float x) {
  return exactly(exp2(clamp(exactly(x * LOG2_E), -150.0f, 150.0f)));
}

INLINE float short_expm1(float x);
#define expm1 short_expm1
#else
INLINE float own_exp(float x) {
  return exactly(exp_of_sum(x, 0.0f, 0));
}

#define expm1 own_expm1
INLINE float own_expm1(float x) {
  x = clamp(x, -30.0f, 89.0f);
  float n = rint(x * LOG2_E);
  float part = expm1_near_zero(exactly(exactly(x - n * LN_2_HIGH) - n * LN_2_LOW));
  if (n > 30.0f) return scaled(exactly(1.0f + part), to_int(n));
  return exactly(exactly(part * TWO_TO(to_int(n))) + exactly(TWO_TO(to_int(n)) - 1.0f));
}

INLINE float times_normal_tail(float t) {
  t = min(t, 15.0f);
  float high = head(t);
  // Times four, since a device may flush a quarter of a tiny t.
  float share = exactly(exactly(4.0f * t) / (4.0f + t));
  float decay = exp_of_sum(-0.5f * high * high, exactly(-0.5f * exactly(t - high) * exactly(t + high)), 0);
  return exactly(share * tail_polynomial(exactly(0.4f - 0.25f * share))) * exactly(decay);
}
#endif

INLINE float own_sinh(float x) {
  float t = fabs(x);
  if (t > 10.0f) return copysign(exp_of_sum(t, 0.0f, -1), x);
  float e = expm1(t);
  return copysign(t < 1e-4f ? t : 0.5f * (e + e / (e + 1.0f)), x);
}

INLINE float own_cosh(float x) {
  float halved = exactly(exp_of_sum(fabs(x), 0.0f, -1));
  return halved + 0.25f / min(halved, 1e30f);
}

INLINE float own_tanh(float x) {
  float e = expm1(2.0f * min(fabs(x), 10.0f));
  return copysign(fabs(x) > 9.1f ? 1.0f : e / (e + 2.0f), x);
}

INLINE float own_erf(float x) {
  float t = min(fabs(x), 4.0f);
  // The smaller of the two terms below would be subnormal, and a device may flush it.
  if (t < 1e-30f) return x * 1.12837917f;
  if (t < 1.0f) return copysign(t + exactly(t * erf_polynomial(t * t)), x);
  float u = exactly(4.0f / (4.0f + 1.41421356f * t));
  return copysign(1.0f - exactly(2.0f * u * tail_polynomial(exactly(u - 0.6f)) * own_exp(-t * t)), x);
}

#define exp own_exp
#define sinh own_sinh
#define cosh own_cosh
#define tanh own_tanh
#define erf own_erf
#endif

// For tensorop 0.3
