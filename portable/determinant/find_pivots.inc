// The pivot's row in each matrix, for `eliminate`.

#include "elements.inc"
#include "pivot.inc"

INLINE uint2 element_at(CONTEXT int index) {
  return from_int(pivot_row(PASS index));
}

#include "generate.inc"

// For tensorop 0.3
