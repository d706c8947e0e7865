// Puts an FFT's lines in the output's layout and type. A work item gives one bin.
//
// From the host:
//   Y_TYPE, PARTS           of the output, [frames, bins, inner, PARTS]
//   CHIRP_TYPE              defined if the lines are the conjugate of a convolution with the chirp
//   INVERSE                 1 for an inverse transform
//   arg_items, arg_bins, arg_inner  bins in all, and the output's extents
//   arg_length, arg_padded  the transform's length, and a line's

#include "elements.inc"
#include "complex.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  int row = over_inner(index);
  int frame = over_bins(row);
  int bin = row - frame * arg_bins;
  Complex z = COMPLEX_AT(x, ((frame - row) * arg_inner + index) * arg_padded + bin);
#ifdef CHIRP_TYPE
  z = times(conjugate(z), COMPLEX_AT(chirp, bin));
#endif
  if (INVERSE != 0) z = complex_of(divided(z.re, to_real(arg_length)), divided(-z.im, to_real(arg_length)));
  uint4 chunk = as_chunk(element_of(z.re, Y_TYPE));
  if (PARTS == 2) chunk = with_lane(chunk, 1, Y_TYPE, element_of(z.im, Y_TYPE));
  STORE(y, index, PARTS * BYTES_OF(Y_TYPE), chunk);
}

// For tensorop 0.3
