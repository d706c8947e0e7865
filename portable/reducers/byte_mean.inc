// The mean of bytes, rounded half away from zero.
//
// From the host:
//   MAY_WRAP  1 if the sum x may wrap, so that y holds a float's estimate of it

#if MAY_WRAP
#define SUM(acc) (acc).x
#define ESTIMATE(acc) as_float((acc).y)
#define SUMS(sum, estimate) make_uint2(sum, as_uint(estimate))
#else
#define SUM(acc) (acc)
#define ESTIMATE(acc) to_float(to_int(acc))
#define SUMS(sum, estimate) (sum)
#endif

INLINE Acc lift(Bits bits, int position) {
  int term = INT_OF(bits, ELEMENT_TYPE);
  return SUMS(to_uint(term), to_float(term));
}

INLINE Acc combine(Acc a, Acc b) {
  return SUMS(SUM(a) + SUM(b), ESTIMATE(a) + ESTIMATE(b));
}

INLINE Bits finish(Acc acc, int count) {
  int below = to_int(floor(ESTIMATE(acc) / to_float(count)));
  int excess = to_int(SUM(acc) - to_uint(below) * to_uint(count) - to_uint(count >> 1));
  bool tie = excess == 0 && (count & 1) == 0;
  return to_uint(below + (excess > 0 || (tie && below >= 0) ? 1 : 0)) & low_bytes(BYTES_OF(RESULT_TYPE));
}

// For tensorop 0.3
