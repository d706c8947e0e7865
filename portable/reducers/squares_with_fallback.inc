// The root of a plain sum of squares, for a window that window_fallback takes again if that left the range. It
// then makes the total minus the result.

INLINE Acc lift(Bits bits, int position) {
  // A square that vanishes leaves a trace, so that only windows of zeros have a total of 0.
  Real value = value_of(bits);
  return value * value + min(fabs(value), TWO_TO(REAL_BYTES == 8 ? -1022 : -126));
}

INLINE Acc combine(Acc a, Acc b) {
  return a + b;
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(acc < 0.0f ? -acc : value_of_sum(acc, count));
}

// For tensorop 0.3
