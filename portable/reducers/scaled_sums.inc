// Norms and logarithms of sums, which are in range even where the sum is not. Terms are summed three times: as
// they are, scaled down and scaled up. One of those sums is in range. Any sum of f16 terms is so as it is.
//
// From the host:
//   TAKES_LOG  1 if the result is the sum's logarithm

#if ELEMENT_TYPE == F16
#define terms_of term_of
#define by_scale(sums, plain, down, up) (plain)
#define sum_in_range(sums) (sums)
#define ONE_INSTRUCTION
#else
#define PLAIN_TERM term_of
#define plain_sum_serves(sum) (isfinite(sum) && fabs(sum) >= SMALL_SUM)

INLINE Acc from_plain_sum(Real sum) {
  Acc scales = MAKE(Acc)(1.0f, OVER_SUM_SCALE, SUM_SCALE, 0.0f);
  return ON(OF_SQUARES) ? sum * scales * scales : sum * scales;
}

INLINE Acc terms_of(Real value) {
  if (ON(OF_SIZES)) value = fabs(value);
  Acc terms = MAKE(Acc)(value, exactly(value * OVER_SUM_SCALE), exactly(product(value, SUM_SCALE)), 0.0f);
  return ON(OF_SQUARES) ? terms * terms : terms;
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

#if REAL_BYTES == 8
#define LOG_SUM_SCALE 415.88830833596719
#else
#define LOG_SUM_SCALE 69.3147181f
#endif

// 1 / sqrt(a norm), or 0 for a norm of 0.
INLINE Real inverse_root(Acc acc) {
  Real sum = sum_in_range(acc);
  return sum == 0.0f ? 0.0f
                     : rsqrt(value_of_sum(sum, 1)) *
                           by_scale(acc, 1.0f, TWO_TO(-SUM_EXPONENT / 2), TWO_TO(SUM_EXPONENT / 2));
}

INLINE Acc lift(Bits bits, int position) {
  return terms_of(value_of(bits));
}

INLINE Acc combine(Acc a, Acc b) {
  return a + b;
}

INLINE Bits finish(Acc acc, int count) {
#if TAKES_LOG
  return result_of(natural_log(sum_in_range(acc)) + by_scale(acc, 0.0f, LOG_SUM_SCALE, -LOG_SUM_SCALE));
#else
  return result_of(value_of_sum(sum_in_range(acc), count) * by_scale(acc, 1.0f, SUM_SCALE, OVER_SUM_SCALE));
#endif
}

// For tensorop 0.3
