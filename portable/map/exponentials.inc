// What both languages build on their exponential and their general power.

#ifdef EXPONENTIALS
#ifndef flushing_exp2
#define flushing_exp2 native_exp2
#endif

// With few steps, since it follows a product in most transformers.
INLINE Real gelu_to_f16(Real x) {
  float t = fmin(fabs(to_float(x)), 6.0f);
  return copysign(to_real((x < 0.0f ? 0.0f : to_float(x)) - t * flushing_exp2(f16_tail_polynomial(t))), x);
}

#ifdef SHORT_RESULT
// Near 0, three terms of the series do. Further out, little cancels.
INLINE float short_expm1(float x) {
  float series = x * (1.0f + x * (0.5f + x * (1.0f / 6.0f)));
  float difference = exactly(exp(x) - 1.0f);
  return fabs(x) < 0.0625f ? series : difference;
}

// log(1 + x), for x from 0 to 1.
INLINE float log1p_of_fraction(float x) {
  return x * short_log_polynomial(x);
}

// t P(Z > t). The polynomial gives 16 times the probability, which is not subnormal before the result is.
INLINE float times_normal_tail(float t) {
  t = fmin(t, 14.0f);
  return exactly(t * native_exp2(short_tail_polynomial(t))) * 0.0625f;
}
#else
#define log1p_of_fraction(x) exactly(log1p(x))
#endif

// x / (1 + e^-z), with e^z in two halves, since it is subnormal before the result is.
INLINE Real times_sigmoid(Real x, Real z) {
  Real root = exp(-0.5f * fabs(z));
  Real tail = root == 0.0f ? copysign(root, x) : exactly(exactly(x * root) * root);
  return keeping_nan(z, with_lost_sign((z < 0.0f ? tail : x) * inverse(1.0f + root * root), x));
}

// As C's pow. Multiplying is exact wherever the result can be, which pow does not promise, and is quicker.
INLINE Real power(Real base, Real exponent) {
  if (is_zero(exponent) || (!hides_nan(base) && base == 1.0f)) return to_real(1);
  if (hides_nan(base) || hides_nan(exponent)) return NAN;
  if (exponent == 2.0f) return base * base;
  bool small_and_whole = exponent >= 1.0f && exponent <= 32.0f && exponent == rint(exponent);
  if (!small_and_whole || (exponent > 4.0f && base != rint(base))) return general_power(base, exponent);
  Real result = to_real(1);
  int rest = to_int(exponent);
#if defined(INLINE_MATHS)
  // A loop whose length varies would not be vectorised.
  UNROLL for (int bit = 0; bit < 6; ++bit, rest >>= 1, base *= base)
#else
  for (; rest != 0; rest >>= 1, base *= base)
#endif
    result *= (rest & 1) != 0 ? base : to_real(1);
  return result;
}
#endif

// For tensorop 0.3
