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

#include "subnormals.glsl"

#define ZERO 0u
#define IS_UNIT(integer) (MAGNITUDE(integer) == 1u)
#define MAGNITUDE(integer) negated_if(is_below_zero(integer), uint(integer))
#define KEEPING_NAN_OF_A(result) (is_nan(a) ? a : (result))
#define inverse(x) (1.0 / (x))
#define INFINITY as_float(0x7f800000u | unknown_zero)
#define NAN as_float(0x7fc00000u | unknown_zero)

bool is_below_zero(int integer) {
  return integer < 0;
}

bool is_below_zero(uint integer) {
  return false;
}

bool is_negative(float x) {
  return as_uint(x) >= 0x80000000u;
}

bool is_zero(float x) {
  return (as_uint(x) & 0x7fffffffu) == 0u;
}

// Finite, and not 0.
bool is_ordinary(float x) {
  return (as_uint(x) & 0x7fffffffu) - 1u < 0x7f7fffffu;
}

// a b + c, which stays accurate where they cancel.
float fused(float a, float b, float c) {
  float plain = a * b + c;
  if (!(abs(plain) < 0.25 * abs(c))) return plain;
  float a_rest = exactly(a - head(a));
  float b_rest = exactly(b - head(b));
  return exactly(exactly(exactly(head(a) * head(b) + c) + head(a) * b_rest) + a_rest * head(b)) + a_rest * b_rest;
}

// Of an ordinary number: the 24-bit significand and the biased exponent, even of a subnormal.
ivec2 unpacked(float x) {
  int size = int(as_uint(x) & 0x7fffffffu);
  int shift = max(23 - findMSB(size), 0);
  return ivec2(((size << shift) & 0x7fffff) | 0x800000, max(size >> 23, 1) - shift);
}

// Correctly rounded unless it is subnormal: the remainder of the significands is exact in integers.
float exact_quotient(float dividend, float divisor) {
  uint negative = (as_uint(dividend) ^ as_uint(divisor)) & 0x80000000u;
  if (!is_ordinary(dividend) || !is_ordinary(divisor)) {
    if (is_nan(dividend) || is_nan(divisor) || as_uint(fabs(dividend)) == as_uint(fabs(divisor))) return NAN;
    return as_float(negative | (is_zero(divisor) || !isfinite(dividend) ? 0x7f800000u : 0u));
  }
  ivec2 top = unpacked(dividend);
  ivec2 bottom = unpacked(divisor);
  if (top.x < bottom.x) top = ivec2(2 * top.x, top.y - 1);
  float reciprocal = 1.0 / float(bottom.x);
  int digits = int(float(top.x) * reciprocal * 8388608.0);
  int rest = (top.x << 23) - digits * bottom.x;
  int correction = int(rint(float(rest) * reciprocal));
  rest -= correction * bottom.x;
  digits += correction + int(2 * rest > bottom.x) - int(2 * rest < -bottom.x);
  int exponent = top.y - bottom.y + 127;
  return as_float(negative | uint(exponent < 1 ? 0 : exponent > 254 ? 0x7f800000 : ((exponent - 1) << 23) + digits));
}

bool is_moderate(float x) {
  return (as_uint(x) & 0x7fffffffu) - (27u << 23) < (200u << 23);
}

float divided(float dividend, float divisor) {
#ifdef NO_SUBNORMALS
  if (is_ordinary(dividend) && is_ordinary(divisor)) return quotient(dividend, divisor);
#endif
  return exact_quotient(dividend, divisor);
}

// Exact: long division of the significands, eight bits at a time.
float own_fmod(float dividend, float divisor) {
  if (!isfinite(dividend) || is_nan(divisor) || is_zero(divisor)) return NAN;
  if (as_uint(fabs(dividend)) < as_uint(fabs(divisor))) return dividend;
  ivec2 top = unpacked(dividend);
  ivec2 bottom = unpacked(divisor);
  uint rest = uint(top.x) % uint(bottom.x);
  for (int gap = top.y - bottom.y; gap > 0; gap -= 8) rest = (rest << min(gap, 8)) % uint(bottom.x);
  int shift = min(23 - findMSB(rest), bottom.y - 1);
  uint size = shift < 0 ? rest >> -shift : (uint(bottom.y - 1 - shift) << 23) + (rest << shift);
  return copysign(as_float(rest == 0u ? 0u : size), dividend);
}

#define fmod own_fmod
#define LIFTS(x) (as_uint(x) < 0x2b800000u)  // Below 2^-40.

float square_root(float x) {
  if (!is_ordinary(x) || is_negative(x)) return is_negative(x) && !is_zero(x) ? NAN : x;
  float square = LIFTS(x) ? lifted(x) : x;
  float root = exactly(sqrt(square));
#ifndef SHORT_RESULT
  float high = head(root);
  float low = exactly(root - high);
  root = exactly(root + (exactly(exactly(square - high * high) - 2.0 * high * low) - low * low) * (0.5 / root));
#endif
  return LIFTS(x) ? root * TWO_TO(-32) : root;
}

float inverse_root(float x) {
  if (is_zero(x)) return copysign(INFINITY, x);
  if (is_negative(x)) return NAN;
  if (!isfinite(x)) return 0.0;
  return exactly(inversesqrt(LIFTS(x) ? lifted(x) : x)) * (LIFTS(x) ? TWO_TO(32) : 1.0);
}

uint negated_if(bool negate, uint value) {
  return negate ? 0u - value : value;
}

uint whole_quotient(uint dividend, uint divisor) {
  return divisor == 0u ? 0u : dividend / divisor;
}

uint whole_remainder(uint dividend, uint divisor) {
  return divisor == 0u ? 0u : dividend % divisor;
}

// Wraps. To a negative power, every base but 1 and -1 truncates to 0.
uint whole_power(uint base, uint exponent, bool inverted, bool unit_base) {
  if (inverted && !unit_base) return 0u;
  uint power = 1u;
  for (; exponent != 0u; exponent >>= 1, base *= base) power *= (exponent & 1u) != 0u ? base : 1u;
  return power;
}

// Keeps 24 bits, and sets the last of them if any that it drops is set.
float odd_float(bool negative, uint size) {
  uint below = (1u << max(findMSB(size) - 23, 0)) - 1u;
  return as_float(as_uint(float((size | ((size & below) + below)) & ~below)) | (negative ? 0x80000000u : 0u));
}

#ifdef OUTPUT_HIGHEST
uint saturated(float value) {
  if (is_nan(value)) return 0u;
  if (value >= OUTPUT_LIMIT) return OUTPUT_HIGHEST;
#if OUTPUT_IS_SIGNED
  return uint(int(max(value, -OUTPUT_LIMIT)));
#else
  return uint(max(value, 0.0));
#endif
}
#endif

// (a weight + b + c) / divisor, also where that sum is out of range.
float mean_of(float a, float weight, float b, float c, float divisor) {
  float sum = exactly(exactly(a * weight + b) + c);
  if (isfinite(sum)) return divided(sum, divisor);
  float shrunk = exactly(a * exactly(weight * TWO_TO(-32))) + exactly(b * TWO_TO(-32)) + exactly(c * TWO_TO(-32));
  return scaled_back(divided(shrunk, divisor), TWO_TO(32));
}

// For tensorop 0.3
