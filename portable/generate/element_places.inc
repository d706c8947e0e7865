// The flat position in the data that each index names: its own coordinates, but for one axis.
//
// From the host:
//   INDICES_TYPE, RANK                      i32 or i64; the number of axes
//   arg_extent(axis)                        the indices' shape
//   arg_stride(axis)                        in the data; 0 for an axis that takes no part
//   arg_indexed_extent, arg_indexed_stride  of the axis that the indices are on

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int place = from_start(INDEX_AT(indices, INDICES_TYPE, index - arg_first), arg_indexed_extent) * arg_indexed_stride;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = over_extent(axis, index);
    place += (index - outer * arg_extent(axis)) * arg_stride(axis);
    index = outer;
  }
  return from_int(place);
}

#include "generate.inc"

// For tensorop 0.3
