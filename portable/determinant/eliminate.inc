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

// Enough to make any subnormal a normal number.
#define LIFT_EXPONENT 24

INLINE Real lifted_entry(Real x) {
  return exactly(product(x, to_real(1 << LIFT_EXPONENT)));
}

INLINE uint2 element_at(CONTEXT int index) {
  int matrix = over_next_pitch(index);
  int place = index - matrix * arg_next_pitch;
#ifdef PIVOTS_TYPE
  int chosen = INDEX_AT(pivots, PIVOTS_TYPE, matrix);
#else
  int chosen = pivot_row(PASS matrix);
#endif
  Real pivot = entry_at(PASS matrix, chosen, 0);
  int entries = (arg_size - 1) * (arg_size - 1);
  if (LAST == 0 && place < entries) {
    int row = over_next_size(place) + 1;
    int column = place - (row - 1) * arg_next_size + 1;
    if (row == chosen) row = 0;
    Real lead = entry_at(PASS matrix, row, 0);
    if (may_be_flushed(lead)) {
      lead = lifted_entry(lead);
      pivot = lifted_entry(pivot);
    }
    Real factor = is_zero_element(words_from_real(lead), REAL) ? lead : exactly(divided(lead, pivot));
    Real entry = entry_at(PASS matrix, row, column);
    Real term = product(factor, entry_at(PASS matrix, chosen, column));
    bool stays = may_be_flushed(entry) && is_zero_element(words_from_real(term), REAL);
    return stays ? words_from_real(entry) : words_from_real(entry - term);
  }
  int lift = may_be_flushed(pivot) ? LIFT_EXPONENT : 0;
  if (lift > 0) pivot = lifted_entry(pivot);
  bool first = arg_pitch == arg_size * arg_size;
  Real fraction = first ? to_real(1) : entry_at(PASS matrix, arg_size, 0);
  fraction = exactly(fraction * times_two_to(chosen == 0 ? pivot : -pivot, -exponent_of(pivot)));
  int exponent = (first ? 0 : to_int(entry_at(PASS matrix, arg_size, 1))) + exponent_of(pivot) + exponent_of(fraction);
  exponent -= lift;
  fraction = times_two_to(fraction, -exponent_of(fraction));
  if (LAST != 0) return element_of(times_two_to(fraction, exponent), RESULT_TYPE);
  return words_from_real(place == entries ? fraction : to_real(exponent));
}

#include "generate.inc"

// For tensorop 0.3
