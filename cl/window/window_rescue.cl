// Takes a window again, rescaled, where its sum overflowed, or its sum of squares may have vanished.
//
// From the host:
//   RESCUE            if defined, the factor to rescale by
//   REAL_OF(bits)     an element's value
//   AVERAGES          defined for a mean
//   RESCALED_MEAN(sum, count)  the bits of that mean, for a sum that was divided by RESCUE
//   ROOT(sum, count)  otherwise, the result for a sum of squares; FINISH negates a negative total
//   SMALL_SUM         such a sum below this, but for 0, may have lost terms
//   arg_pixel_size    the innermost extent

#ifdef RESCUE
// Of the window whose first tap is at z, y and x: the sum of its values times `factor`, or of the squares of
// those.
INLINE Real window_sum(global const void* input, Real factor, int plane, int z, int y, int x, int channel,
                       Arguments args) {
  Real sum = 0;
  int tap_x = 0;
  int tap_y = 0;
  for (int tap_z = 0; tap_z < arg_taps(Z);) {
    const int at_x = x + tap_x * arg_dilation(X);
    const int at_y = y + tap_y * arg_dilation(Y);
    const int at_z = z + tap_z * arg_dilation(Z);
    if (++tap_x == arg_taps(X)) {
      tap_x = 0;
      if (++tap_y == arg_taps(Y)) {
        tap_y = 0;
        ++tap_z;
      }
    }
    if (!within(at_z, arg_input(Z)) || !within(at_y, arg_input(Y)) || !within(at_x, arg_input(X))) continue;
    const int row = (plane * arg_input(Z) + at_z) * arg_input(Y) + at_y;
    const int position = (row * arg_input(X) + at_x) * arg_pixel_size + channel;
    const Bits bits = element(load_chunk(input, position, INPUT_BYTES), 0, INPUT_BYTES);
    const Real value = exactly(REAL_OF(bits) * factor);
#ifdef AVERAGES
    sum += value;
#else
    sum += value * value;
#endif
  }
  return sum;
}

INLINE int window_count(int z, int y, int x, Arguments args) {
  return DIVISOR(Z, z, arg_taps(Z), arg_dilation(Z)) * DIVISOR(Y, y, arg_taps(Y), arg_dilation(Y)) *
         DIVISOR(X, x, arg_taps(X), arg_dilation(X));
}

#ifdef AVERAGES
// The result of such a window, whose sum is not finite.
INLINE Bits rescaled_mean(global const void* input, int plane, int z, int y, int x, int channel,
                          Arguments args) {
  const Real sum = window_sum(input, 1 / RESCUE, plane, z, y, x, channel, args);
  const int count = window_count(z, y, x, args);
  return RESCALED_MEAN(sum, count);
}

// The same, whatever its sum.
INLINE Bits mean_again(global const void* input, int plane, int z, int y, int x, int channel,
                       Arguments args) {
  const Real sum = window_sum(input, 1, plane, z, y, x, channel, args);
  if (isfinite(sum)) return finish(sum, window_count(z, y, x, args));
  return rescaled_mean(input, plane, z, y, x, channel, args);
}
#else
INLINE bool needs_rescue(Acc total) {
  return isinf(total) || (total < SMALL_SUM && total > 0);
}

// Minus the result of such a window.
INLINE Acc rescued(global const void* input, Acc total, int plane, int z, int y, int x, int channel,
                   Arguments args) {
  const Real sum = window_sum(input, total > 1 ? 1 / RESCUE : RESCUE, plane, z, y, x, channel, args);
  const int count = window_count(z, y, x, args);
  return -(exactly(ROOT(sum, count)) * (total > 1 ? RESCUE : 1 / RESCUE));
}
#endif
#endif

// For tensorop 0.3
