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
// Of the window whose first tap is at z, y and x: the sum of its values times `factor`, or of the squares of those.
Real window_sum(Real factor, int plane, int z, int y, int x, int channel) {
  Real sum = 0.0;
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
    if (!within(at_z, arg_input(Z)) || !within(at_y, arg_input(Y)) || !within(at_x, arg_input(X))) continue;
    int row = (plane * arg_input(Z) + at_z) * arg_input(Y) + at_y;
    int position = (row * arg_input(X) + at_x) * arg_pixel_size + channel;
    Bits bits = element(load_chunk(position / (INPUT_CHUNK / INPUT_BYTES)),
                        position % (INPUT_CHUNK / INPUT_BYTES), INPUT_BYTES);
    Real value = exactly(REAL_OF(bits) * factor);
#ifdef AVERAGES
    sum += value;
#else
    sum += value * value;
#endif
  }
  return sum;
}

int window_count(int z, int y, int x) {
  return divisor_along(Z, z, arg_taps(Z), arg_dilation(Z)) * divisor_along(Y, y, arg_taps(Y), arg_dilation(Y)) *
         divisor_along(X, x, arg_taps(X), arg_dilation(X));
}

#ifdef AVERAGES
// The result of such a window, whose sum is not finite.
Bits rescaled_mean(int plane, int z, int y, int x, int channel) {
  Real sum = window_sum(1.0 / RESCUE, plane, z, y, x, channel);
  int count = window_count(z, y, x);
  return RESCALED_MEAN(sum, count);
}

// The same, whatever its sum.
Bits mean_again(int plane, int z, int y, int x, int channel) {
  Real sum;
  Real factor = 1.0;
  for (int pass = int(unknown_zero); pass < 2; ++pass) {
    sum = window_sum(factor, plane, z, y, x, channel);
    if (isfinite(sum)) break;
    factor = 1.0 / RESCUE;
  }
  int count = window_count(z, y, x);
  return factor == 1.0 ? finish(sum, count) : RESCALED_MEAN(sum, count);
}
#else
bool needs_rescue(Acc total) {
  return isinf(total) || (total < SMALL_SUM && total > 0.0);
}

// Minus the result of such a window.
Acc rescued(Acc total, int plane, int z, int y, int x, int channel) {
  Real sum = window_sum(total > 1.0 ? 1.0 / RESCUE : RESCUE, plane, z, y, x, channel);
  int count = window_count(z, y, x);
  return -(exactly(ROOT(sum, count)) * (total > 1.0 ? RESCUE : 1.0 / RESCUE));
}
#endif
#endif

// For tensorop 0.3
