// The overflow fallback: takes a window again, rescaled, where its sum overflowed, or its sum of squares may have
// vanished.
//
// From the host:
//   MEAN_FALLBACK, ROOT_FALLBACK  defined if it is needed for a mean; for the root of a sum of squares
//   arg_pixel_size                the innermost extent

#if defined(MEAN_FALLBACK) || defined(ROOT_FALLBACK) || defined(FILTER_TAPS)
// Of an element in the input, or -1 in the padding.
INLINE int position_at(CONTEXT int plane, int z, int y, int x, int channel) {
  if (!within(z, arg_input(Z)) || !within(y, arg_input(Y)) || !within(x, arg_input(X))) return -1;
  return (((plane * arg_input(Z) + z) * arg_input(Y) + y) * arg_input(X) + x) * arg_pixel_size + channel;
}
#endif

#if defined(MEAN_FALLBACK) || defined(ROOT_FALLBACK)
// Of the window whose first tap is at z, y and x: the sum of the terms, with each value times `factor`.
INLINE Real window_sum(CONTEXT Real factor, int plane, int z, int y, int x, int channel) {
  Real sum = 0.0f;
  int tap_x = 0;
  int tap_y = 0;
  for (int tap_z = 0; tap_z < arg_taps(Z);) {
    int at_x = x + tap_x * arg_dilation(X);
    int at_y = y + tap_y * arg_dilation(Y);
    int at_z = z + tap_z * arg_dilation(Z);
    if (++tap_x == arg_taps(X)) {
      tap_x = 0;
      if (++tap_y == arg_taps(Y)) {
        tap_y = 0;
        ++tap_z;
      }
    }
    int position = position_at(PASS plane, at_z, at_y, at_x, channel);
    if (position >= 0) sum += term_of(exactly(value_of(input_element(PASS position)) * factor));
  }
  return sum;
}

INLINE int window_count(CONTEXT int z, int y, int x) {
  return divisor_along(PASS Z, z, arg_taps(Z), arg_dilation(Z)) *
         divisor_along(PASS Y, y, arg_taps(Y), arg_dilation(Y)) *
         divisor_along(PASS X, x, arg_taps(X), arg_dilation(X));
}
#endif

#ifdef MEAN_FALLBACK
// The result of such a window. Its plain sum is tried first, unless that is known not to be finite.
INLINE Bits mean_again(CONTEXT bool overflows, int plane, int z, int y, int x, int channel) {
  Real sum = 0.0f;
  NO_UNROLL for (int scaled = overflows ? 1 : OPAQUE_ZERO; scaled < 2; ++scaled) {
    sum = window_sum(PASS scaled == 0 ? 1.0f : OVER_SUM_SCALE, plane, z, y, x, channel);
    if (scaled == 0 && isfinite(sum)) return finish(sum, window_count(PASS z, y, x));
  }
  return result_of(scaled_back(mean_of(sum, window_count(PASS z, y, x)), SUM_SCALE));
}
#endif

#ifdef ROOT_FALLBACK
INLINE bool left_range(Acc total) {
  return isinf(total) || (total < SMALL_SUM && total > 0.0f);
}

// Minus the result of such a window.
INLINE Acc rescaled_root(CONTEXT Acc total, int plane, int z, int y, int x, int channel) {
  Real sum = window_sum(PASS total > 1.0f ? OVER_SUM_SCALE : SUM_SCALE, plane, z, y, x, channel);
  return -(exactly(value_of_sum(sum, window_count(PASS z, y, x))) * (total > 1.0f ? SUM_SCALE : OVER_SUM_SCALE));
}
#endif

// For tensorop 0.3
