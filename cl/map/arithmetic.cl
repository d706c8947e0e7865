// What every element-wise formula may call, under the same names in both languages. GLSL promises little for
// zeros, subnormals, infinities and NaN, so there these functions test bits.
//
// From the host:
//   SIGN, ALL_BITS, WIDTH, ONE, INFINITE
//                                   of the operands' type: its sign bit, mask and width, and the bits of 1
//                                   and infinity
//   IS_NAN(x), KEY(x), FROM_KEY(x)  on bits: a test for NaN; a key that orders as unsigned, and back
//   LEVEL(x)                        a key under which both zeros are equal
//   VALUE(x), BITS(x)               bits as a value, and back
//   SHORT_RESULT, NO_SUBNORMALS     defined if the result has 16 bits; if no input is subnormal in f32
//   OUTPUT_HIGHEST, OUTPUT_LIMIT, OUTPUT_IS_SIGNED
//                                   for an integer result: its greatest value, the next as a float, and
//                                   whether it has a sign
//   DIVIDEND, DIVISOR, IN_PRECISION(x), ZERO_POINT
//                                   for quantising: the operands in the precision asked for, rounding to
//                                   that, and the zero point
//   EXPONENTIALS, TRIGONOMETRY      defined if the formula needs those functions

#include "subnormals.cl"

#define ZERO to_bits(0)
#define is_below_zero(integer) ((integer) < 0)
#define IS_UNIT(integer) (MAGNITUDE(integer) == 1)
#define MAGNITUDE(integer) to_bits(abs(integer))
#define KEEPING_NAN_OF_A(result) (result)
#define is_nan isnan
#define is_negative signbit
#define is_zero(x) ((x) == 0)
#define fused fma
#define inverse_root rsqrt

#ifdef SHORT_RESULT
#define inverse native_recip
#else
#define inverse(x) (1 / (x))
#endif

#ifdef FLOAT64
#define off_zero(x) (x)
#define divided(a, b) ((a) / (b))
#define square_root sqrt

INLINE float odd_float_of_real(double value) {
  const float nearest = value;
  if (nearest == value || isnan(value)) return nearest;
  return as_float((as_uint(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
}
#else
// A subnormal becomes a tiny normal number, which no device takes for 0.
INLINE float off_zero(float x) {
  return (as_uint(x) & 0x7fffffffu) - 1 < 0x7fffffu ? as_float(as_uint(x) | 0x800000u) : x;
}

// OpenCL lets division be 2.5 units off, and a root 3. One step of Newton's method mends that.
INLINE float divided(float dividend, float divisor) {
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

INLINE Bits negated_if(bool negate, Bits value) {
  return negate ? -value : value;
}

INLINE Bits whole_quotient(Bits dividend, Bits divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

INLINE Bits whole_remainder(Bits dividend, Bits divisor) {
  return divisor == 0 ? 0 : dividend % divisor;
}

// Wraps. To a negative power, every base but 1 and -1 truncates to 0.
INLINE Bits whole_power(Bits base, Bits exponent, bool inverted, bool unit_base) {
  if (inverted && !unit_base) return 0;
  Bits power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) power *= (exponent & 1) != 0 ? base : 1;
  return power;
}

// Keeps 24 bits, and sets the last of them if any that it drops is set.
INLINE float odd_float(bool negative, Bits size) {
  const int dropped = max(8 * (int)sizeof(Bits) - 24 - (int)clz(size), 0);
  const Bits below = ((Bits)1 << dropped) - 1;
  const float value = (size | ((size & below) + below)) & ~below;
  return negative ? -value : value;
}

#ifdef OUTPUT_HIGHEST
INLINE Bits saturated(Real value) {
  if (value >= OUTPUT_LIMIT) return OUTPUT_HIGHEST;
#if !OUTPUT_IS_SIGNED
  return value > 0 ? (Bits)value : 0;
#elif defined(WIDE_BITS)
  return isnan(value) ? 0 : (long)fmax(value, (Real)-OUTPUT_LIMIT);
#else
  return isnan(value) ? 0 : (int)fmax(value, -OUTPUT_LIMIT);
#endif
}
#endif

INLINE bool is_moderate(float x) {
  return fabs(x) > 0x1p-100f && fabs(x) < 0x1p100f;
}

// Of a finite number but 0: the 24-bit significand and the biased exponent, even of a subnormal.
INLINE int2 unpacked(float x) {
  const int size = as_int(x) & 0x7fffffff;
  const int shift = max(clz(size) - 8, 0);
  return (int2)(((size << shift) & 0x7fffff) | 0x800000, max(size >> 23, 1) - shift);
}

// Correctly rounded unless it is subnormal: the remainder of the significands is exact in integers.
INLINE float exact_quotient(float dividend, float divisor) {
  const float high = off_zero(dividend);
  const float low = off_zero(divisor);
  if (high == 0 || low == 0 || !isfinite(high) || !isfinite(low)) return high / low;
  int2 top = unpacked(dividend);
  const int2 bottom = unpacked(divisor);
  if (top.x < bottom.x) top = (int2)(2 * top.x, top.y - 1);
  int digits = (float)top.x / bottom.x * 0x1p23f;
  int rest = ((uint)top.x << 23) - (uint)digits * bottom.x;
  const int correction = rint((float)rest / bottom.x);
  rest -= correction * bottom.x;
  digits += correction + (2 * rest > bottom.x) - (2 * rest < -bottom.x);
  const int exponent = top.y - bottom.y + 127;
  const int size = exponent < 1 ? 0 : exponent > 254 ? 0x7f800000 : ((exponent - 1) << 23) + digits;
  return as_float(size | ((as_int(dividend) ^ as_int(divisor)) & 0x80000000));
}

// On a device that flushes, these take the place of the functions above and of OpenCL's own.
#ifdef LIFTS_SUBNORMALS
INLINE float lifting_square_root(float x) {
  const bool lifts = (as_uint(x) & 0x7fffffffu) < 0x2b800000u;  // Below 2^-40, the remainder could vanish.
  return square_root(may_be_flushed(x) ? lifted(x) : lifts ? x * 0x1p64f : x) * (lifts ? 0x1p-32f : 1);
}

INLINE float lifting_inverse_root(float x) {
  return may_be_flushed(x) ? rsqrt(lifted(x)) * 0x1p32f : rsqrt(x);
}

// Exact: long division of the significands, eight bits at a time.
INLINE float lifting_fmod(float dividend, float divisor) {
  const uint top_size = as_uint(dividend) & 0x7fffffffu;
  const uint bottom_size = as_uint(divisor) & 0x7fffffffu;
  if (top_size >= 0x7f800000u || bottom_size - 1 >= 0x7f800000u) return NAN;
  if (top_size < bottom_size) return dividend;
  const int2 top = unpacked(dividend);
  const int2 bottom = unpacked(divisor);
  uint rest = top.x % bottom.x;
  for (int gap = top.y - bottom.y; gap > 0; gap -= 8) rest = (rest << min(gap, 8)) % (uint)bottom.x;
  const int shift = min((int)clz(rest) - 8, bottom.y - 1);
  const uint size = shift < 0 ? rest >> -shift : ((uint)(bottom.y - 1 - shift) << 23) + (rest << shift);
  return as_float((rest == 0 ? 0 : size) | (as_uint(dividend) & 0x80000000u));
}

#undef is_zero
#undef inverse_root
#undef fmod
#define is_zero(x) ((as_uint((float)(x)) & 0x7fffffffu) == 0)
#define divided exact_quotient
#define square_root lifting_square_root
#define inverse_root lifting_inverse_root
#define fmod lifting_fmod
#endif

// (a weight + b + c) / divisor, also where that sum is out of range.
INLINE Real mean_of(Real a, Real weight, Real b, Real c, Real divisor) {
  const Real sum = a * weight + b + c;
  if (isfinite(sum)) return divided(sum, divisor);
  return scaled_back(divided(a * (weight * 0x1p-32f) + b * 0x1p-32f + c * 0x1p-32f, divisor), 0x1p32f);
}

// For tensorop 0.3
