// How elements become one, in pools, reductions, scans and normalisations. The file that REDUCER names defines:
//
//   lift(bits, position)  an element as an accumulator
//   combine(a, b)         commutative, and associative but for rounding
//   finish(acc, count)    the bits of the result
//   IDENTITY              the accumulator of no elements, if NEUTRAL does not give it
//   POSITION(acc)         where the result was found, if it knows
//   PLAIN_SUMS            defined if an element of 0 may stand in for a missing one
//   ONE_INSTRUCTION       defined if combine is one, so that a processor's compiler can vectorise a loop of it
//   PLAIN_TERM(value)     defined if from_plain_sum of these terms is the total, where that plain_sum_serves
//
// From the host:
//   REDUCER, Acc                 that file, and the accumulator's type
//   ELEMENT_TYPE, RESULT_TYPE    what is reduced, and what it gives
//   NEUTRAL                      the bits of an element that changes nothing, at NOWHERE
//   OF_SIZES, OF_SQUARES         1 if the terms are the elements' sizes; 1 if their squares
//   TAKES_MEAN, TAKES_ROOT       1 if the sum is divided by the count; 1 if the result is the root of that
//   TERMS                        if defined, the count, which an int cannot hold
//   INDICES, RESULT_IS_POSITION  defined if positions go to the buffer `indices`; if they are the result

#include "reducing.inc"
#include "types.inc"

#define NOWHERE 0x7fffffff

#if IS_FLOAT(ELEMENT_TYPE)
// A sum that overflows is taken divided by SUM_SCALE, and one below SMALL_SUM multiplied by it.
#define SUM_EXPONENT (REAL_BYTES == 8 ? 600 : 100)
#define SUM_SCALE TWO_TO(SUM_EXPONENT)
#define OVER_SUM_SCALE TWO_TO(-SUM_EXPONENT)
#define SMALL_SUM TWO_TO(REAL_BYTES == 8 ? -600 : -80)

INLINE Real value_of(Bits bits) {
  return REAL_OF(bits, ELEMENT_TYPE);
}

INLINE Bits result_of(Real value) {
  return BITS_OF(value, RESULT_TYPE);
}

INLINE Real term_of(Real value) {
  return ON(OF_SQUARES) ? value * value : ON(OF_SIZES) ? fabs(value) : value;
}

INLINE Real mean_of(Real sum, int count) {
#ifdef TERMS
  Real terms = TERMS;
#else
  Real terms = to_real(count);
#endif
#if REAL_BYTES == 8
  return sum / terms;
#else
  return quotient(sum, terms);
#endif
}

INLINE Real value_of_sum(Real sum, int count) {
#if TAKES_MEAN
  sum = mean_of(sum, count);
#endif
  return ON(TAKES_ROOT) ? sqrt(sum) : sum;
}
#endif

#include REDUCER

#ifndef IDENTITY
#define IDENTITY lift(NEUTRAL, NOWHERE)
#endif

// For a run of elements, quick_lift and quick_combine are right unless their total needs_care.
#ifndef MAY_NEED_CARE
#define quick_lift lift
#define quick_combine combine
#define checked_total(quick, chunk, from, to) (quick)
#endif

#ifdef INDICES
#define STORE_INDEX(index, position) indices[index] = make_uint2(to_uint(position), 0u)
#else
#define STORE_INDEX(index, position)
#endif

// For tensorop 0.3
