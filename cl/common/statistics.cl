// Accumulators that keep sums accurate and within range. Each part is compiled only if its name is defined.
//
// From the host:
//   POWER                 the order of a norm
//   EXPONENTIALS, LOG2_E  sums of exponentials; the constant, as a Real
//   FACTORS               products
//   MOMENTS               means and variances
//   SCALE, SMALL_SUM      the factor for sums that may leave the range; below which the scaled-up one is
//                         taken
//   INVERSE_ROOT(acc)     1 / sqrt(norm) of such a sum, or 0 for 0
//   INTEGER_ROOT          square roots of integers

#define natural_log log

#ifdef POWER
// A norm is held as its largest term x and the sum y of (term / x)^POWER, so that no power overflows.
INLINE Acc merge_norms(Acc a, Acc b) {
  const Acc large = a.x > b.x || isnan(a.x) ? a : b;
  const Acc small = a.x > b.x || isnan(a.x) ? b : a;
  if (small.x == 0 || !isfinite(large.x)) return large;
  return (Acc)(large.x, large.y + small.y * pow(small.x / large.x, POWER));
}
#endif

#ifdef EXPONENTIALS
// For arguments up to 0. Rounding the product costs no more than rounding the argument did.
INLINE Real decay(Real argument) {
  return exp2(argument * (Real)LOG2_E);
}

// A sum of exponentials is held as the greatest argument x, and the sum y of exp(argument - x).
INLINE Acc merge_exponentials(Acc a, Acc b) {
  const Real fade = a.x == b.x ? 1 : decay(-fabs(a.x - b.x));
  return a.x >= b.x ? (Acc)(a.x, a.y + b.y * fade) : (Acc)(b.x, b.y + a.y * fade);
}
#endif

#ifdef FACTORS
#include "subnormals.cl"

// A product is held as x times 2^y, so that it neither overflows nor vanishes on the way. The size of x is
// from 1/2 to 1, unless it is 0 or not finite.
INLINE Acc as_factor(Real value) {
  const bool lifts = may_be_flushed(value);
  int exponent;
  const Real fraction = frexp(lifts ? product(value, 0x1p64f) : value, &exponent);
  return (Acc)(fraction, lifts ? exponent - 64 : exponent);
}

INLINE Acc merge_factors(Acc a, Acc b) {
  const Real both = a.x * b.x;
  return fabs(both) < 0.5f ? (Acc)(2 * both, a.y + b.y - 1) : (Acc)(both, a.y + b.y);
}

INLINE Real factor_value(Acc factor) {
  return ldexp(factor.x, (int)clamp(factor.y, (Real)-4096, (Real)4096));
}
#endif

#ifdef MOMENTS
// Moments are held as a pivot x, the sums y and z of the distances from it and of their squares, and the
// count w. The pivot follows the mean, so that data far from zero loses nothing to cancellation.
INLINE Acc merge_moments(Acc a, Acc b) {
  const Acc many = a.w >= b.w ? a : b;
  const Acc few = a.w >= b.w ? b : a;
  if (few.w == 0) return many;
  const Real apart = few.x - many.x;
  const Acc both = (Acc)(many.x, many.y + (few.y + few.w * apart),
                         many.z + (few.z + apart * (2 * few.y + few.w * apart)), many.w + few.w);
  // Counts within a vector are constants, so its elements pay for no division.
  if (few.w == 1 && both.w <= 16) return both;
  const Real pivot = both.x + both.y / both.w;
  const Real moved = pivot - both.x;
  return (Acc)(pivot, both.y - both.w * moved, both.z - moved * (2 * both.y - both.w * moved), both.w);
}

INLINE Real inverse_deviation(Acc moments, Real epsilon) {
  const Real residual = moments.y / moments.w;
  const Real variance = moments.z / moments.w - residual * residual;
  return rsqrt((variance < 0 ? 0 : variance) + epsilon);
}
#endif

#ifdef SCALE
#include "subnormals.cl"

// Terms are summed three times: as they are, scaled down and scaled up. One of the sums is in range.
INLINE Acc three_scales(Real value) {
  return (Acc)(value, value * (1 / SCALE), product(value, SCALE), 0);
}

INLINE Acc three_squares(Real value) {
  const Acc terms = three_scales(value);
  return terms * terms;
}

// Whichever of three things belongs to the sum that is in range.
INLINE Real by_scale(Acc sums, Real plain, Real down, Real up) {
  if (!isfinite(sums.x)) return down;
  return fabs(sums.x) < SMALL_SUM && isfinite(sums.z) ? up : plain;
}

INLINE Real sum_in_range(Acc sums) {
  return by_scale(sums, sums.x, sums.y, sums.z);
}
#endif

#ifdef INTEGER_ROOT
INLINE Bits integer_root(Bits square) {
  Bits root = 0;
  for (int bit = 4 * sizeof(Bits) - 1; bit >= 0; --bit) {
    const Bits larger = root | to_bits(1) << bit;
    root = larger * larger <= square ? larger : root;
  }
  return root;
}
#endif

#include "levels.cl"
#include "two_words.cl"

// For tensorop 0.3
