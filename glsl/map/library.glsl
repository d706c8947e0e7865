// GLSL's part of formulas.inc: what OpenCL C has built in, and GLSL lacks or does too roughly.

#include "subnormals.glsl"

#define hides_nan is_nan
#define inverse(x) (1.0 / (x))
#define with_lost_sign copysign
#define fmin min
#define native_exp2 exp2
#define INFINITY as_float(0x7f800000u | unknown_zero)
#define NAN as_float(0x7fc00000u | unknown_zero)

uint int_magnitude(int x) {
  return x < 0 ? 0u - uint(x) : uint(x);
}

bool is_negative(float x) {
  return as_uint(x) >= 0x80000000u;
}

bool is_zero(float x) {
  return (as_uint(x) & 0x7fffffffu) == 0u;
}

#include "pair_arithmetic.glsl"
#include "arithmetic.inc"

#define fmod exact_remainder

// a b + c, which stays accurate where they cancel.
float fused(float a, float b, float c) {
  float plain = a * b + c;
  if (!(abs(plain) < 0.25 * abs(c))) return plain;
  float a_rest = exactly(a - head(a));
  float b_rest = exactly(b - head(b));
  return exactly(exactly(exactly(head(a) * head(b) + c) + head(a) * b_rest) + a_rest * head(b)) + a_rest * b_rest;
}

float real_quotient(float dividend, float divisor) {
#ifdef NO_SUBNORMALS
  if (is_ordinary(dividend) && is_ordinary(divisor)) return quotient(dividend, divisor);
#endif
  return exact_quotient(dividend, divisor);
}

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

#include "polynomials.inc"
#include "own_logarithms.inc"
#include "integer_powers.glsl"
#include "own_trigonometry.inc"

// For tensorop 0.3
