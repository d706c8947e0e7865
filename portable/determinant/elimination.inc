// The arithmetic of Gaussian elimination, in which nothing overflows or vanishes on the way.

#include "elements.inc"
#include "subnormals.inc"

#define EXPONENT_SHIFT (REAL == F64 ? 20 : 23)
#define EXPONENT_BIAS (REAL == F64 ? 1023 : 127)

// Of a normal number; else 0, so that it passes as it is.
INLINE int exponent_of(Real x) {
  int stored = to_int((at_top(words_from_real(x), REAL).y & ~TOP_BIT) >> EXPONENT_SHIFT);
  return within(stored - 1, 2 * EXPONENT_BIAS) ? stored - EXPONENT_BIAS : 0;
}

// In two steps, since the power itself may be out of range.
INLINE Real times_two_to(Real x, int exponent) {
  int whole = clamp(exponent, 2 - 2 * EXPONENT_BIAS, 2 * EXPONENT_BIAS - 2);
  UNROLL for (int i = 0; i < 2; ++i) {
    uint stored = to_uint(((whole + i) >> 1) + EXPONENT_BIAS) << EXPONENT_SHIFT;
    x = exactly(x * real_from_words(from_top(make_uint2(0u, stored), REAL)));
  }
  return x;
}

// A number apart from its exponent, so that products of it neither overflow nor vanish.
RECORD(Scaled) {
  Real fraction;
  int exponent;
};

INLINE Scaled scaled_of(Real x) {
  bool is_tiny = (at_top(words_from_real(x), REAL).y & ~TOP_BIT) >> EXPONENT_SHIFT == 0u;
  if (is_tiny) x = exactly(product(x, to_real(LIFT)));
  Scaled scaled;
  scaled.fraction = times_two_to(x, -exponent_of(x));
  scaled.exponent = exponent_of(x) - (is_tiny ? 64 : 0);
  return scaled;
}

INLINE Real value_of(Scaled x) {
  return times_two_to(x.fraction, x.exponent);
}

// lead / pivot * above, which may be in range though the quotient is not.
INLINE Scaled eliminated(Scaled lead, Scaled pivot, Scaled above) {
  bool is_zero = is_zero_element(words_from_real(lead.fraction), REAL);
  Real factor = is_zero ? lead.fraction : exactly(divided(lead.fraction, pivot.fraction));
  above.fraction = exactly(factor * above.fraction);
  above.exponent += lead.exponent - pivot.exponent;
  return above;
}

INLINE Real entry_after_step(Real entry, Real lead, Scaled pivot, Real above) {
  Scaled term = eliminated(scaled_of(lead), pivot, scaled_of(above));
#ifdef LIFTS_SUBNORMALS
  term.exponent += 64;
  float raised = exactly(product(entry, LIFT)) - value_of(term);
  if (isfinite(raised)) return lowered(raised);
  term.exponent -= 64;
#endif
  return entry - value_of(term);
}

// The product of the pivots so far, with one more.
INLINE Scaled with_pivot(Scaled earlier, Scaled pivot, bool swaps) {
  Scaled joint = scaled_of(exactly(earlier.fraction * (swaps ? -pivot.fraction : pivot.fraction)));
  joint.exponent += pivot.exponent + earlier.exponent;
  return joint;
}

// For tensorop 0.3
