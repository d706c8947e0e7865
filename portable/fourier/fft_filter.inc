// The middle of Bluestein's algorithm: each line's spectrum times the chirp's, conjugated so that a forward FFT
// inverts it. A work item gives one point.
//
// From the host:
//   arg_items, arg_padded  points in all, and in a line, which is a power of two

#include "elements.inc"
#include "complex.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  Complex z = times(COMPLEX_AT(x, index), COMPLEX_AT(spectrum, index & (arg_padded - 1)));
  STORE(y, index, 2 * REAL_BYTES, chunk_of(conjugate(z)));
}

// For tensorop 0.3
