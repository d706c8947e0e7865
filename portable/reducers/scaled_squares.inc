// Scaled accumulation: sums of squares that neither overflow nor vanish, at next to no cost to ordinary data. An
// accumulator has one of three scalings: of the values as they are (0), divided by RESCALE (1), or multiplied by
// it (-1). Its last lane, a count, tells which: it is negative for 1, and tiny for -1. Any sum of f16 squares is
// in range as it is.
//
// Where epsilon dwarfs their squares, faint values are still scaled up on a device that would flush their mean.
//
// From the host:
//   MOMENTS                   1 for a mean and a variance, whose result is 1 over the deviation; 0 for a bare sum
//   RESCALE_EXPONENT          RESCALE is 2 to this
//   VANISHING                 0 if epsilon dwarfs any square that underflows, so that nothing is scaled up
//   EPSILON, EPSILON_DOWN, EPSILON_UP  what is added to a variance, at each scaling

#define RESCALE TWO_TO(RESCALE_EXPONENT)
#define OVER_RESCALE TWO_TO(-RESCALE_EXPONENT)

#if MOMENTS && !VANISHING && defined(LIFTS_SUBNORMALS) && ELEMENT_TYPE != F16
#define FAINT_MOMENTS
#endif

#if MOMENTS
#include "moments.inc"
#define SQUARES(acc) (acc).z
#define COUNT(acc) (acc).w
#define IDENTITY MAKE(Acc)(0.0f)
#define plain_lift(value) MAKE(Acc)(value, 0.0f, 0.0f, 1.0f)
#define plain_merge merge_moments
#elif ELEMENT_TYPE == F16
#define SQUARES(acc) (acc)
#define plain_lift(value) ((value) * (value))
#define plain_merge(a, b) ((a) + (b))
#define ONE_INSTRUCTION
#else
#define SQUARES(acc) (acc).x
#define COUNT(acc) (acc).y
#define IDENTITY lift(NEUTRAL, NOWHERE)
#define plain_lift(value) MAKE(Acc)((value) * (value), 1.0f)
#define plain_merge(a, b) MAKE(Acc)((a).x + (b).x, 1.0f)
#define PLAIN_TERM(value) ((value) * (value))
#define plain_sum_serves isfinite
#define from_plain_sum(sum) MAKE(Acc)(sum, 1.0f)
#endif

INLINE Acc lift_as_it_is(Bits bits, int position) {
  Real value = value_of(bits);
  return plain_lift(value);
}

INLINE Acc combine_as_they_are(Acc a, Acc b) {
  return plain_merge(a, b);
}

#if ELEMENT_TYPE == F16
#define lift lift_as_it_is
#define combine combine_as_they_are
#define by_scaling(acc, plain, down, up) (plain)
#define without_scaling(acc) (acc)
#else
#define TINY_COUNT TWO_TO(-64)
// From this sum on, an accumulator is scaled down.
#define LARGE_SQUARES TWO_TO(REAL_BYTES == 8 ? 1000 : 120)
// Beyond these, an element starts scaled.
#define LARGE_VALUE TWO_TO(REAL_BYTES == 8 ? 490 : 55)
#define SMALL_VALUE TWO_TO(REAL_BYTES == 8 ? -300 : -30)

// Beside a value above this, a subnormal is less than a rounding.
#define FAINT_VALUE TWO_TO(-100)

INLINE int scaling_of(Acc acc) {
#if defined(FAINT_MOMENTS)
  if (COUNT(acc) > 0.0f && COUNT(acc) < 1.0f) return -1;
#endif
  return COUNT(acc) < 0.0f ? 1 : ON(VANISHING) && COUNT(acc) < 1.0f ? -1 : 0;
}

INLINE Real by_scaling(Acc acc, Real plain, Real down, Real up) {
  return scaling_of(acc) > 0 ? down : scaling_of(acc) < 0 ? up : plain;
}

INLINE Acc with_scaling(Acc acc, int scaling) {
  COUNT(acc) *= scaling > 0 ? -1.0f : scaling < 0 ? TINY_COUNT : 1.0f;
  return acc;
}

INLINE Acc without_scaling(Acc acc) {
  COUNT(acc) *= by_scaling(acc, 1.0f, -1.0f, TWO_TO(64));
  return acc;
}

// After two steps down, nothing is left that counts.
INLINE Acc shrunk(Acc acc, int steps) {
  Real factor = steps == 0 ? 1.0f : steps == 1 ? OVER_RESCALE : 0.0f;
#if MOMENTS
  acc.x = exactly(acc.x * factor);
  acc.y = exactly(acc.y * factor);
#endif
  SQUARES(acc) = exactly(SQUARES(acc) * factor) * factor;
  return acc;
}

// By its bits, since a compiler may reverse a comparison of floats as if there were no NaN.
INLINE bool is_large(Acc acc) {
  return bits_from_real(fabs(SQUARES(acc))) >= bits_from_real(LARGE_SQUARES);
}

INLINE Acc lift(Bits bits, int position) {
  Real value = value_of(bits);
  int scaling = ON(VANISHING) && fabs(value) < SMALL_VALUE ? -1 : 0;
#if defined(FAINT_MOMENTS)
  // Not 0, which is common.
  if (as_uint(fabs(value)) - 1u < as_uint(FAINT_VALUE)) scaling = -1;
#endif
  // A constant row keeps its epsilon only unscaled, and moments start from no square that could overflow.
  if (!ON(MOMENTS) && fabs(value) > LARGE_VALUE) scaling = 1;
  Real scaled = scaling > 0 ? exactly(value * OVER_RESCALE) : scaling < 0 ? exactly(product(value, RESCALE)) : value;
  return with_scaling(plain_lift(scaled), scaling);
}

INLINE Acc combine(Acc a, Acc b) {
  Acc both = combine_as_they_are(a, b);
  if (scaling_of(a) == 0 && scaling_of(b) == 0 && !is_large(both)) return both;
  int scaling = max(scaling_of(a), scaling_of(b));
#if defined(FAINT_MOMENTS)
  // Zeros are the same at any scaling.
  if (fabs(a.x) + fabs(a.y) + a.z == 0.0f) scaling = scaling_of(b);
  if (fabs(b.x) + fabs(b.y) + b.z == 0.0f) scaling = scaling_of(a);
#endif
  a = shrunk(without_scaling(a), scaling - scaling_of(a));
  b = shrunk(without_scaling(b), scaling - scaling_of(b));
  both = combine_as_they_are(a, b);
  if (scaling < 1 && is_large(both)) {
    both = combine_as_they_are(shrunk(a, 1), shrunk(b, 1));
    ++scaling;
  }
  return with_scaling(both, scaling);
}

#define MAY_NEED_CARE 1
#define quick_lift lift_as_it_is
#define quick_combine combine_as_they_are

// Unless the words that it is of are all 0, a quick total gets a trace, by which faint values differ from zeros.
INLINE Acc with_trace(Acc quick, uint4 words) {
#if defined(FAINT_MOMENTS)
  quick.z += (words.x | words.y | words.z | words.w) != 0u ? TWO_TO(-126) : 0.0f;
#endif
  return quick;
}

// Whether the quick way to this total may have left the range.
INLINE bool needs_care(Acc total) {
#if defined(FAINT_MOMENTS)
  if (total.z > 0.0f && fabs(total.x) + total.z < FAINT_VALUE) return true;
#endif
  return is_large(total) || (ON(VANISHING) && !(SQUARES(total) > SMALL_VALUE * SMALL_VALUE));
}

// The total of a chunk's lanes from `from` up to `to`, given the quick one.
INLINE Acc checked_total(Acc quick, uint4 chunk, int from, int to) {
  if (!needs_care(with_trace(quick, chunk))) return quick;
  Acc total = IDENTITY;
  for (int lane = from; lane < to; ++lane) total = combine(total, lift(element(chunk, lane, BYTES_OF(ELEMENT_TYPE)), 0));
  return total;
}
#endif

INLINE Real epsilon_for(Acc acc) {
  return by_scaling(acc, EPSILON, EPSILON_DOWN, EPSILON_UP);
}

#if MOMENTS
// 1 over the deviation of the values as they are scaled.
INLINE Real deviation_factor(Acc acc) {
#if defined(FAINT_MOMENTS)
  if (scaling_of(acc) < 0) return exactly(inverse_deviation(plain_lift(0.0f), EPSILON)) * OVER_RESCALE;
#endif
  return inverse_deviation(without_scaling(acc), epsilon_for(acc));
}
#endif

INLINE Bits finish(Acc acc, int count) {
#if MOMENTS
  return result_of(deviation_factor(acc) * by_scaling(acc, 1.0f, OVER_RESCALE, RESCALE));
#else
  return result_of(SQUARES(acc));
#endif
}

// For tensorop 0.3
