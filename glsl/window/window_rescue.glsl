// Takes a window again, rescaled, where its sum overflowed, or its sum of squares may have vanished.
//
// From the host:
//   RESCUE            if defined, the factor to rescale by
//   REAL_OF(bits)     an element's value
//   AVERAGES          defined for a mean
//   MEAN(sum, count)  that mean, which the kernel takes before any rescue; FINISH only rounds it
//   ROOT(sum, count)  otherwise, the result for a sum of squares; FINISH negates a negative total
//   SMALL_SUM         such a sum below this, but for 0, may have lost terms
//   arg_pixel_size    the innermost extent

#ifdef RESCUE
bool needs_rescue(Acc total) {
#ifdef AVERAGES
  return !isfinite(total);
#else
  return isinf(total) || (total < SMALL_SUM && total > 0.0);
#endif
}

// The mean, or minus the root, of the window whose first tap is at z, y and x.
Acc rescued(Acc total, int plane, int z, int y, int x, int channel) {
  Real factor = isfinite(total) ? RESCUE : 1.0 / RESCUE;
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
  int count = divisor_along(Z, z, arg_taps(Z), arg_dilation(Z)) *
              divisor_along(Y, y, arg_taps(Y), arg_dilation(Y)) *
              divisor_along(X, x, arg_taps(X), arg_dilation(X));
#ifdef AVERAGES
  return scaled_back(MEAN(sum, count), RESCUE);
#else
  return -(exactly(ROOT(sum, count)) * (total > 1.0 ? RESCUE : 1.0 / RESCUE));
#endif
}
#endif
