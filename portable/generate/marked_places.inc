// The coordinates of the marks, as [RANK, count].
//
// From the host:
//   RANK, arg_extent(axis)  the shape that the marks have

#include "elements.inc"
#include "marked.inc"

#define LIVE_ELEMENTS (RANK * MARKED_COUNT)

INLINE uint2 element_at(CONTEXT int index) {
  int wanted = RANK == 1 ? 0 : index / MARKED_COUNT;
  int place = marked_place(PASS index - wanted * MARKED_COUNT);
  int coordinate = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = over_extent(axis, place);
    if (axis == wanted) coordinate = place - outer * arg_extent(axis);
    place = outer;
  }
  return from_int(coordinate);
}

#include "generate.inc"

// For tensorop 0.3
