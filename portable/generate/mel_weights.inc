// Triangular filters, [bins, filters]. Each rises from one of `edges` to the next, and falls to the third.
//
// From the host:
//   EDGES_TYPE   i64
//   arg_filters  how many there are

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int bin = over_filters(index);
  int first = index - bin * arg_filters;
  int peak = INDEX_AT(edges, EDGES_TYPE, first + 1);
  if (bin == peak) return element_of(to_real(1), RESULT_TYPE);
  int foot = INDEX_AT(edges, EDGES_TYPE, bin < peak ? first : first + 2);
  if (!IS_FLOAT(RESULT_TYPE) || (bin < peak ? bin <= foot : bin >= foot)) return NO_BITS;
  return element_of(divided(to_real(foot - bin), to_real(foot - peak)), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
