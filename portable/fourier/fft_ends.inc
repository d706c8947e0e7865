// Where an FFT's points come from, and where its bins go. An inverse transform is the conjugate of the conjugate's
// transform.
//
// From the host:
//   X_TYPE, X_PARTS           of the signal, [outer, samples, inner, X_PARTS]
//   Y_TYPE, Y_PARTS           of the output, [frames, bins, inner, Y_PARTS]
//   WINDOW_TYPE               defined if a frame is multiplied by a window
//   CHIRPED, arg_chirp        1 in Bluestein's algorithm; where `tables` has the chirp
//   INVERSE, MIRRORED         1 for an inverse transform; 1 if the signal is the first half of a real one's spectrum
//   TABLES_TYPE, DIVISOR      of the constants; what an inverse still has to be divided by at the end
//   arg_length, arg_bins      the transform's length, and the bins that are kept
//   arg_samples, arg_inner    the signal's extents
//   arg_frames, arg_hop       frames in a signal, and samples from one to the next

#define TABLE_AT(index) COMPLEX_AT(tables, index)

// It may not be finite.
INLINE Complex sample_of(CONTEXT int line, int point) {
  bool mirrored = ON(MIRRORED) && 2 * point > arg_length;
  int frame = over_inner(line);
  int outer = over_frames(frame);
  int at = (frame - outer * arg_frames) * arg_hop + (mirrored ? arg_length - point : point);
  bool given = BOTH(!ON(CHIRPED) || point < arg_length, at < arg_samples);
  int index = given ? (outer * arg_samples - frame) * arg_inner + line + at * arg_inner : 0;
  uint4 parts = LOAD(x, index, X_PARTS * BYTES_OF(X_TYPE));
  Complex z = complex_of(real_of(lane_of(parts, 0, X_TYPE), X_TYPE), to_real(0));
  if (X_PARTS == 2 && (!ON(MIRRORED) || (point > 0 && 2 * point != arg_length))) z.im = real_of(lane_of(parts, 1, X_TYPE), X_TYPE);
  if (mirrored != ON(INVERSE)) z = conjugate(z);
#ifdef WINDOW_TYPE
  z *= REAL_AT(window, WINDOW_TYPE, given ? point : 0);
#endif
  return given ? z : complex_of(to_real(0), to_real(0));
}

// With `in_pairs`, a point is two neighbouring samples of a real signal.
INLINE Complex point_of(CONTEXT int line, int point, bool in_pairs) {
  Complex z = sample_of(PASS line, in_pairs ? 2 * point : point);
  if (in_pairs) z.im = sample_of(PASS line, 2 * point + 1).re;
  // Which of a line's results would be infinite, and which NaN, depends on the order of the sums.
  if (!BOTH(isfinite(z.re), isfinite(z.im))) z.re = z.im = to_real(exactly(as_float(0x7fc00000u)));
  return ON(CHIRPED) ? times(z, TABLE_AT(arg_chirp + min(point, arg_length - 1))) : z;
}

INLINE Real normalized(Real sum) {
#if REAL_BYTES == 8
  return sum / DIVISOR;
#else
  return quotient(sum, DIVISOR);
#endif
}

INLINE void store_bin(CONTEXT int line, int bin, Complex z) {
  if (bin >= arg_bins) return;
  if (ON(CHIRPED)) z = times(conjugate(z), TABLE_AT(arg_chirp + bin));
  if (ON(INVERSE)) z = complex_of(normalized(z.re), normalized(-z.im));
  uint4 chunk = as_chunk(element_of(z.re, Y_TYPE));
  if (Y_PARTS == 2) chunk = with_lane(chunk, 1, Y_TYPE, element_of(z.im, Y_TYPE));
  int index = over_inner(line) * (arg_bins - 1) * arg_inner + line + bin * arg_inner;
  STORE(y, index, Y_PARTS * BYTES_OF(Y_TYPE), chunk);
}

// For tensorop 0.3
