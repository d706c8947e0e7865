// A Hann, Hamming or Blackman window, as a polynomial in s = sin^2(pi i / period), in which nothing cancels.
//
// From the host:
//   arg_period                         0 for a window of one point
//   arg_constant_low, arg_constant_high, arg_linear_low, arg_linear_high, arg_square_low, arg_square_high
//                                      the words of its coefficients

#include "elements.inc"

// For up to a quarter of a turn. GLSL's own is too imprecise.
INLINE Real sine_of(Real angle) {
  Real sum = to_real(1);
  UNROLL for (int term = 2 * REAL_BYTES + 14; term > 0; term -= 2) {
    sum = to_real(1) - exactly(sum * angle * angle) / to_real(term * (term + 1));
  }
  return sum * angle;
}

INLINE uint2 element_at(CONTEXT int index) {
  if (index == arg_period - index) return element_of(to_real(1), RESULT_TYPE);
  if (!IS_FLOAT(RESULT_TYPE)) return NO_BITS;
  Real pi = to_real(3.14159274f) - to_real(8.74227766e-8f) - to_real(3.43024902e-15f);
  Real sine = exactly(sine_of(pi * divided(to_real(min(index, arg_period - index)), to_real(arg_period))));
  Real s = sine * sine;
  Real slope = real_from_words(GIVEN(arg_linear_low, arg_linear_high)) + s * real_from_words(GIVEN(arg_square_low, arg_square_high));
  return element_of(real_from_words(GIVEN(arg_constant_low, arg_constant_high)) + s * slope, RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
