// A mean is within the range of its terms, though their sum x may not be. So y is their sum scaled down.

#define PLAIN_SUMS 1

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(value_of(bits), exactly(value_of(bits) * OVER_SUM_SCALE));
}

// A kernel may sum a run of elements unscaled, and scale that sum if it is finite.
#define SCALES_AFTERWARDS 1
#define unscaled_lift(bits, position) MAKE(Acc)(value_of(bits), 0.0f)
#define with_scaled_sum(acc) MAKE(Acc)((acc).x, exactly(exactly((acc).x) * OVER_SUM_SCALE))

INLINE Acc combine(Acc a, Acc b) {
  return a + b;
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(isfinite(acc.x) ? mean_of(acc.x, count) : scaled_back(mean_of(acc.y, count), SUM_SCALE));
}

// For tensorop 0.3
