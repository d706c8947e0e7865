// A mean, or a whole sum, may be in range though the sum x on the way to it is not. So y is that sum scaled down.

#define PLAIN_SUMS 1

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(value_of(bits), exactly(value_of(bits) * OVER_SUM_SCALE));
}

// A kernel may sum a run of elements unscaled, and scale that sum if it is finite.
#define SCALES_AFTERWARDS 1
#define unscaled_lift(bits, position) MAKE(Acc)(value_of(bits), 0.0f)
#define with_scaled_sum(acc) MAKE(Acc)((acc).x, exactly(exactly((acc).x) * OVER_SUM_SCALE))

#define PLAIN_TERM(value) (value)
#define plain_sum_serves isfinite
#define from_plain_sum(sum) with_scaled_sum(MAKE(Acc)(sum, 0.0f))

INLINE Acc combine(Acc a, Acc b) {
  return a + b;
}

INLINE Bits finish(Acc acc, int count) {
  if (!ON(TAKES_MEAN)) return result_of(isfinite(acc.x) ? acc.x : acc.y * SUM_SCALE);
  return result_of(isfinite(acc.x) ? mean_of(acc.x, count) : scaled_back(mean_of(acc.y, count), SUM_SCALE));
}

// For tensorop 0.3
