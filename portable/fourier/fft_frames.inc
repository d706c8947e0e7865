// Gathers a signal's frames as the complex lines that an FFT takes. A work item gives one point. An inverse
// transform is the conjugate of the conjugate's transform.
//
// From the host:
//   X_TYPE, PARTS             of the signal, [outer, samples, inner, PARTS]
//   WINDOW_TYPE, CHIRP_TYPE   each defined if a frame is multiplied by that
//   INVERSE, MIRRORED         1 for an inverse transform; 1 if the signal is the first half of a real one's spectrum
//   arg_items, arg_padded     points in all, and in a line
//   arg_length, arg_samples, arg_inner  the transform's length, and the signal's extents
//   arg_frames, arg_hop       frames in a signal, and samples from one to the next

#include "elements.inc"
#include "complex.inc"

INLINE Complex point_of(CONTEXT int line, int point) {
  bool mirrored = MIRRORED != 0 && 2 * point > arg_length;
  int frame = over_inner(line);
  int outer = over_frames(frame);
  int at = (frame - outer * arg_frames) * arg_hop + (mirrored ? arg_length - point : point);
  if (point >= arg_length || at >= arg_samples) return complex_of(to_real(0), to_real(0));
  int index = ((outer * arg_samples + at - frame) * arg_inner + line) * PARTS;
  Complex z = complex_of(REAL_AT(x, X_TYPE, index), to_real(0));
  if (PARTS == 2 && (MIRRORED == 0 || (point > 0 && 2 * point != arg_length))) z.im = REAL_AT(x, X_TYPE, index + 1);
  if (mirrored != (INVERSE != 0)) z = conjugate(z);
#ifdef WINDOW_TYPE
  Real weight = REAL_AT(window, WINDOW_TYPE, point);
  z = complex_of(z.re * weight, z.im * weight);
#endif
  // Which of a line's results would be infinite, and which NaN, depends on the order of the sums.
  if (!isfinite(z.re) || !isfinite(z.im)) z.re = z.im = to_real(exactly(as_float(0x7fc00000u)));
#ifdef CHIRP_TYPE
  z = times(z, COMPLEX_AT(chirp, point));
#endif
  return z;
}

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  int line = over_padded(index);
  STORE(y, index, 2 * REAL_BYTES, chunk_of(point_of(PASS line, index - line * arg_padded)));
}

// For tensorop 0.3
