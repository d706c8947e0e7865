// The exponential and what is built on it, for formulas with EXPONENTIALS. GLSL's own are too imprecise for
// f32, and take their place only for a SHORT_RESULT. The caller deals with a NaN.

#ifdef EXPONENTIALS
#define LOG2_E 1.44269504
#define LN_2 0.693147181
// The first part has an exact product with any exponent.
#define LN_2_HIGH 0.693359375
#define LN_2_LOW (-2.12194440e-4)

// In two steps, since 2^exponent itself may be out of range.
float scaled(float x, int exponent) {
  return exactly(x * TWO_TO(exponent >> 1)) * TWO_TO(exponent - (exponent >> 1));
}

// For |r| up to half of log 2.
float expm1_near_zero(float r) {
  return exactly(r + exactly(r * r * exp_polynomial(r)));
}

// e^(high + low) times 2^shift, without rounding the sum.
float exp_of_sum(float high, float low, int shift) {
  high = clamp(high, -150.0, 150.0);
  float n = rint((high + low) * LOG2_E);
  float r = exactly(exactly(high - n * LN_2_HIGH) + exactly(low - n * LN_2_LOW));
  return scaled(exactly(1.0 + expm1_near_zero(r)), int(n) + shift);
}

#ifdef SHORT_RESULT
float own_exp(float x) {
  return exactly(exp2(clamp(exactly(x * LOG2_E), -150.0, 150.0)));
}

float short_expm1(float x);
#define expm1 short_expm1
#else
float own_exp(float x) {
  return exactly(exp_of_sum(x, 0.0, 0));
}

float expm1(float x) {
  x = clamp(x, -30.0, 89.0);
  float n = rint(x * LOG2_E);
  float part = expm1_near_zero(exactly(exactly(x - n * LN_2_HIGH) - n * LN_2_LOW));
  if (n > 30.0) return scaled(exactly(1.0 + part), int(n));
  return exactly(exactly(part * TWO_TO(int(n))) + exactly(TWO_TO(int(n)) - 1.0));
}

float times_normal_tail(float t) {
  t = min(t, 15.0);
  float high = head(t);
  // Times four, since a device may flush a quarter of a tiny t.
  float share = exactly(exactly(4.0 * t) / (4.0 + t));
  float decay = exp_of_sum(-0.5 * high * high, exactly(-0.5 * exactly(t - high) * exactly(t + high)), 0);
  return exactly(share * tail_polynomial(exactly(0.4 - 0.25 * share))) * exactly(decay);
}
#endif

float own_sinh(float x) {
  float t = fabs(x);
  if (t > 10.0) return copysign(exp_of_sum(t, 0.0, -1), x);
  float e = expm1(t);
  return copysign(t < 1e-4 ? t : 0.5 * (e + e / (e + 1.0)), x);
}

float own_cosh(float x) {
  float halved = exactly(exp_of_sum(fabs(x), 0.0, -1));
  return halved + 0.25 / min(halved, 1e30);
}

float own_tanh(float x) {
  float e = expm1(2.0 * min(fabs(x), 10.0));
  return copysign(fabs(x) > 9.1 ? 1.0 : e / (e + 2.0), x);
}

float erf(float x) {
  float t = min(fabs(x), 4.0);
  // The smaller of the two terms below would be subnormal, and a device may flush it.
  if (t < 1e-30) return x * 1.12837917;
  if (t < 1.0) return copysign(t + exactly(t * erf_polynomial(t * t)), x);
  float u = exactly(4.0 / (4.0 + 1.41421356 * t));
  return copysign(1.0 - exactly(2.0 * u * tail_polynomial(exactly(u - 0.6)) * own_exp(-t * t)), x);
}

#define exp own_exp
#define sinh own_sinh
#define cosh own_cosh
#define tanh own_tanh
#endif

// For tensorop 0.3
