// The flat position that each tuple of indices names.
//
// From the host:
//   INDICES_TYPE, RANK  i32 or i64; the length of a tuple
//   arg_extent(axis)    of the axes that they index

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int place = 0;
  UNROLL for (int axis = 0; axis < RANK; ++axis) {
    int position = INDEX_AT(indices, INDICES_TYPE, index * RANK + axis);
    place = place * arg_extent(axis) + from_start(position, arg_extent(axis));
  }
  return from_int(place);
}

#include "generate.inc"

// For tensorop 0.3
