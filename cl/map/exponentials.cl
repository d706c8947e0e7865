// What formulas with EXPONENTIALS call beside OpenCL's own functions, and cheaper forms of those for a
// SHORT_RESULT. glsl/map/exponentials.glsl and glsl/map/logarithms.glsl have the same names.

#include "polynomials.cl"

#ifdef EXPONENTIALS
#ifdef SHORT_RESULT
// Within this of 0, three or four terms of a series do. Beyond it, little cancels.
#define NEAR 0.0625f

INLINE float short_exp(float x) {
  return native_exp2(x * M_LOG2E_F);
}

INLINE float short_expm1(float x) {
  const float near = x * (1 + x * (0.5f + x * (1.0f / 6)));
  const float far = short_exp(x) - 1;
  return fabs(x) < NEAR ? near : far;
}

INLINE float short_log(float x) {
  const float d = x - 1;
  const float near = d * (1 + d * (-0.5f + d * (1.0f / 3 - 0.25f * d)));
  const float far = native_log2(x) * M_LN2_F;
  return fabs(d) < NEAR ? near : far;
}

INLINE float short_tanh(float x) {
  const float e = native_exp2(fabs(x) * (-2 * M_LOG2E_F));
  const float near = x * (1 - x * x * (1.0f / 3));
  const float far = copysign((1 - e) * native_recip(1 + e), x);
  return fabs(x) < NEAR ? near : far;
}

INLINE float log1p_of_fraction(float x) {
  return x * short_log_polynomial(x);
}

// t P(Z > t). The polynomial gives 16 times the probability, which is not subnormal before the result is.
INLINE float times_normal_tail(float t) {
  t = fmin(t, 14.0f);
  return t * 0.0625f * native_exp2(short_tail_polynomial(t));
}

// A driver's header may have made these macros already.
#undef exp
#undef expm1
#undef tanh
#define exp short_exp
#define expm1 short_expm1
#define tanh short_tanh
#ifdef NO_SUBNORMALS
#undef log
#define log short_log
#endif

#elif defined(FLOAT64)
#define log1p_of_fraction log1p

INLINE double times_normal_tail(double t) {
  t = fmin(t, 40.0);
  if (t < 37) return 0.5 * t * erfc(t * M_SQRT1_2);
  // Here erfc is subnormal before the result is, and the asymptotic series is short.
  const double v = 1 / (t * t);
  const double series = 1 - v * (1 - 3 * v * (1 - 5 * v * (1 - 7 * v * (1 - 9 * v))));
  return 0.5 * M_2_SQRTPI * M_SQRT1_2 * series * exp(-0.5 * t * t);
}

#else
#define log1p_of_fraction log1p

// With erfc, the rounding of t / sqrt(2) would grow by t^2. Here the square's own rounding is put back.
INLINE float times_normal_tail(float t) {
  t = fmin(t, 15.0f);
  const float square = t * t;
  const float share = t * inverse(4 + t);
  const float scaled = 4 * share * tail_polynomial(0.4f - share);
  return fma(scaled, -0.5f * fma(t, t, -square), scaled) * exp(-0.5f * square);
}
#endif

#ifdef LIFTS_SUBNORMALS
INLINE float lifting_log(float x) {
  return may_be_flushed(x) ? log(lifted(x)) - 64 * M_LN2_F : log(x);
}

// Of a subnormal base, as two powers that lie on the same side of 1.
INLINE float lifting_pow(float base, float exponent) {
  exponent = off_zero(exponent);
  return may_be_flushed(base) ? pow(lifted(base), exponent) * exp2(-64 * exponent) : pow(base, exponent);
}

#undef log
#undef pow
#define log lifting_log
#define pow lifting_pow
#endif

// x / (1 + e^-z), with e^z in two halves, since it is subnormal before the result is.
INLINE Real times_sigmoid(Real x, Real z) {
  const Real root = exp(-0.5f * fabs(z));
  const Real share = inverse(1 + root * root);
  const Real tail = root == 0 ? copysign(root, x) : x * root * root;
  return (z < 0 ? tail : x) * share;
}

// Multiplying is exact wherever the result can be, which pow does not promise, and is quicker.
INLINE Real power(Real base, Real exponent) {
  if (is_zero(exponent) || base == 1) return 1;
  if (exponent == 2) return base * base;
  const bool small_and_whole = exponent >= 1 && exponent <= 32 && exponent == rint(exponent);
  if (!small_and_whole || (exponent > 4 && base != rint(base))) return pow(base, exponent);
  Real result = 1;
  for (int rest = exponent; rest != 0; rest >>= 1, base *= base) result *= (rest & 1) != 0 ? base : 1;
  return result;
}

#ifdef OUTPUT_HIGHEST
// Of an integer, by an exponent that is no small whole number. The root of a perfect power must not be
// truncated to the integer below.
INLINE Bits truncated_power(Real base, Bits size, Real exponent) {
  const Real value = pow(base, exponent);
  const Real slack = sizeof(Real) == 8 ? 0x1p-50f : 0x1p-21f;
  return saturated(fabs(value - rint(value)) <= fabs(value) * slack ? rint(value) : value);
}
#endif
#endif

// For tensorop 0.3
