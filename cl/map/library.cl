// OpenCL's part of formulas.inc. Its own functions are accurate, so this mends only division and roots, adds
// cheaper forms for a SHORT_RESULT, and helps a device that flushes subnormals.

#if defined(INLINE_MATHS) && (defined(EXPONENTIALS) || defined(TRIGONOMETRY))
#define hides_nan isnan
#else
#define hides_nan(x) false
#endif
#define with_lost_sign(value, source) (value)
#define int_magnitude abs
#define is_negative signbit
#define fused(a, b, c) fma(a, b, c)

#ifdef SHORT_RESULT
#define inverse(x) native_recip(x)
#else
#define inverse(x) (1 / (x))
#endif

#ifdef WIDE_BITS
#include "wide_integers.cl"

typedef ulong Wide;
#define make_wide(low, high) upsample((uint)(high), (uint)(low))
#define wide_words(a) as_uint2(a)
#define wide_of_int(a) ((ulong)(long)(a))
#define wide_add(a, b) ((a) + (b))
#define wide_sub(a, b) ((a) - (b))
#define wide_mul(a, b) ((a) * (b))
#define wide_quotient(a, b) ((a) / (b))
#define wide_remainder(a, b) ((a) % (b))
#define wide_negated(a) (-(a))
#define wide_magnitude(a) abs((long)(a))
#define wide_left(a, bits) ((a) << (bits))
#define wide_right(a, bits) ((a) >> (bits))
#define wide_less(a, b) ((a) < (b))
#define wide_to_real(a, has_sign) ((has_sign) ? (Real)(long)(a) : (Real)(a))

INLINE float wide_odd_float(bool negative, ulong size) {
  const ulong below = (1ul << max(40 - (int)clz(size), 0)) - 1;
  const float value = (size | ((size & below) + below)) & ~below;
  return negative ? -value : value;
}

INLINE ulong wide_saturated(Real value, bool has_sign) {
  if (!has_sign) return value >= 0x1p64f ? ULONG_MAX : value > 0 ? (ulong)value : 0;
  return value >= 0x1p63f ? LONG_MAX : isnan(value) ? 0 : (long)fmax(value, (Real)-0x1p63f);
}
#else
// Enough to move 64 bits.
typedef uint2 Wide;
#define make_wide make_uint2
#define wide_words(a) (a)
#endif

#include "arithmetic.inc"
#include "subnormals.cl"

#ifdef FLOAT64
#define off_zero(x) (x)
#define real_quotient(a, b) ((a) / (b))
#define square_root sqrt

INLINE float odd_float_of_real(double value) {
  const float nearest = value;
  if (nearest == value || isnan(value)) return nearest;
  return as_float((as_uint(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
}
#else
INLINE float off_zero(float x) {
  return SIZE_BITS(x) - 1 < 0x7fffffu ? as_float(as_uint(x) | 0x800000u) : x;
}

// OpenCL lets division be 2.5 units off, and a root 3. One step of Newton's method mends that.
INLINE float real_quotient(float dividend, float divisor) {
  const float estimate = dividend / divisor;
  const float remainder = fma(-estimate, divisor, dividend);
  const float better = fma(remainder, native_recip(divisor), estimate);
  return remainder != 0 && isfinite(better) ? better : estimate;
}

INLINE float square_root(float x) {
  const float estimate = sqrt(x);
#ifdef SHORT_RESULT
  return estimate;
#else
  const float better = fma(fma(-estimate, estimate, x), 0.5f * native_recip(estimate), estimate);
  return isfinite(better) ? better : estimate;
#endif
}
#endif

#ifdef LIFTS_SUBNORMALS
INLINE float lifting_square_root(float x) {
  const bool lifts = SIZE_BITS(x) < 0x2b800000u;  // Below 2^-40, the remainder could vanish.
  return square_root(may_be_flushed(x) ? lifted(x) : lifts ? x * 0x1p64f : x) * (lifts ? 0x1p-32f : 1);
}

INLINE float inverse_root(float x) {
  return may_be_flushed(x) ? rsqrt(lifted(x)) * 0x1p32f : rsqrt(x);
}

// A driver's header may have made macros of its functions already.
#undef fmod
#define is_zero(x) (SIZE_BITS((float)(x)) == 0)
#define real_quotient exact_quotient
#define square_root lifting_square_root
#define fmod exact_remainder
#else
#define is_zero(x) ((x) == 0)
#define inverse_root rsqrt
#endif

#if defined(INLINE_MATHS)
#include "own_trigonometry.inc"
#endif

#ifdef EXPONENTIALS
#include "polynomials.inc"

#if defined(INLINE_MATHS)
#define is_subnormal(x) (SIZE_BITS(x) - 1 < 0x7fffffu)
#if !defined(LIFTS_SUBNORMALS)
#define lifted(x) ((x)*LIFT)
#endif
#include "own_logarithms.inc"

#elif defined(SHORT_RESULT)
// Within this of 0, a few terms of a series do. Beyond it, little cancels.
#define NEAR 0.0625f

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

#undef exp
#undef expm1
#undef tanh
#define exp(x) native_exp2((x)*M_LOG2E_F)
#define expm1 short_expm1
#define tanh short_tanh
#ifdef NO_SUBNORMALS
#undef log
#define log short_log
#endif

#elif defined(FLOAT64)
INLINE double times_normal_tail(double t) {
  t = fmin(t, 40.0);
  if (t < 37) return 0.5 * t * erfc(t * M_SQRT1_2);
  // Here erfc is subnormal before the result is, and the asymptotic series is short.
  const double v = 1 / (t * t);
  const double series = 1 - v * (1 - 3 * v * (1 - 5 * v * (1 - 7 * v * (1 - 9 * v))));
  return 0.5 * M_2_SQRTPI * M_SQRT1_2 * series * exp(-0.5 * t * t);
}

#else
// With erfc, the rounding of t / sqrt(2) would grow by t^2. Here the square's own rounding is put back.
INLINE float times_normal_tail(float t) {
  t = fmin(t, 15.0f);
  const float square = t * t;
  const float share = t * inverse(4 + t);
  const float scaled = 4 * share * tail_polynomial(0.4f - share);
  return fma(scaled, -0.5f * fma(t, t, -square), scaled) * exp(-0.5f * square);
}
#endif

#if defined(LIFTS_SUBNORMALS) && !defined(INLINE_MATHS)
INLINE float lifting_log(float x) {
  return may_be_flushed(x) ? log(lifted(x)) - 64 * M_LN2_F : log(x);
}

// Of a subnormal base, as two powers that lie on the same side of 1.
INLINE float general_power(float base, float exponent) {
  exponent = off_zero(exponent);
  return may_be_flushed(base) ? pow(lifted(base), exponent) * exp2(-64 * exponent) : pow(base, exponent);
}

#undef log
#define log lifting_log
#elif !defined(INLINE_MATHS)
#define general_power pow
#endif

#ifdef INTEGER_POWERS
// The root of a perfect power must not be truncated to the integer below.
INLINE Real snapped_power(Real base, Real exponent) {
  const Real value = general_power(base, exponent);
  const Real slack = sizeof(Real) == 8 ? 0x1p-50f : 0x1p-21f;
  return fabs(value - rint(value)) <= fabs(value) * slack ? rint(value) : value;
}

#define truncated_power(base, size, exponent, highest, has_sign) \
  saturated(snapped_power(base, exponent), highest, has_sign)
#define wide_truncated_power(base, size, exponent, highest, has_sign) \
  wide_saturated(snapped_power(base, exponent), has_sign)
#endif
#endif

// For tensorop 0.3
