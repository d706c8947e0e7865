// One pass of a Stockham FFT: it joins RADIX transforms of length `span` into one. A work item does one butterfly.
// It reads points that are length / RADIX apart, and writes points that are `span` apart, so no pass reorders.
//
// From the host:
//   RADIX                      2 to 13
//   arg_items, arg_stride      butterflies in all, and in a line
//   arg_span, arg_root_step    the length of the transforms so far; roots between two of this pass's twiddles

#include "elements.inc"
#include "complex.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  int line = over_stride(index);
  int within_span = index - over_span(index) * arg_span;
  Complex points[RADIX];
  UNROLL for (int i = 0; i < RADIX; ++i) {
    points[i] = COMPLEX_AT(x, index + (line * (RADIX - 1) + i) * arg_stride);
    if (i > 0) points[i] = times(points[i], COMPLEX_AT(roots, i * within_span * arg_root_step));
  }
  UNROLL for (int k = 0; k < RADIX; ++k) {
    Complex sum = points[0];
    UNROLL for (int i = 1; i < RADIX; ++i) {
      Complex term = points[i];
      if (i * k % RADIX != 0) term = times(term, COMPLEX_AT(roots, i * k % RADIX * arg_stride));
      sum = complex_of(sum.re + term.re, sum.im + term.im);
    }
    STORE(y, (index - within_span) * RADIX + within_span + k * arg_span, 2 * REAL_BYTES, chunk_of(sum));
  }
}

// For tensorop 0.3
