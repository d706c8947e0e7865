// One step of Gaussian elimination with partial pivoting, which leaves each matrix a row and a column smaller.
//
// From the host:
//   PIVOTS_TYPE             defined if a buffer has each pivot's row, so that a work item need not search
//   LAST                    1 if the result is the determinants
//   arg_next_size, arg_next_pitch  of the result's matrices

#include "elements.inc"
#include "pivot.inc"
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

INLINE uint2 element_at(CONTEXT int index) {
  int matrix = over_next_pitch(index);
  int place = index - matrix * arg_next_pitch;
#ifdef PIVOTS_TYPE
  int chosen = INDEX_AT(pivots, PIVOTS_TYPE, matrix);
#else
  int chosen = pivot_row(PASS matrix);
#endif
  Scaled pivot = scaled_of(entry_at(PASS matrix, chosen, 0));
  int entries = (arg_size - 1) * (arg_size - 1);
  if (LAST == 0 && place < entries) {
    int row = over_next_size(place) + 1;
    int column = place - (row - 1) * arg_next_size + 1;
    if (row == chosen) row = 0;
    Real entry = entry_at(PASS matrix, row, column);
    Scaled term = eliminated(scaled_of(entry_at(PASS matrix, row, 0)), pivot, scaled_of(entry_at(PASS matrix, chosen, column)));
#ifdef LIFTS_SUBNORMALS
    term.exponent += 64;
    float raised = exactly(product(entry, LIFT)) - value_of(term);
    if (isfinite(raised)) return words_from_real(lowered(raised));
    term.exponent -= 64;
#endif
    return words_from_real(entry - value_of(term));
  }
  bool first = arg_pitch == arg_size * arg_size;
  Real earlier = first ? to_real(1) : entry_at(PASS matrix, arg_size, 0);
  Scaled all = scaled_of(exactly(earlier * (chosen == 0 ? pivot.fraction : -pivot.fraction)));
  all.exponent += pivot.exponent + (first ? 0 : to_int(entry_at(PASS matrix, arg_size, 1)));
  if (LAST != 0) return element_of(value_of(all), RESULT_TYPE);
  return words_from_real(place == entries ? all.fraction : to_real(all.exponent));
}

#include "generate.inc"

// For tensorop 0.3
