// One coordinate of a point of the regular grid over -1 to 1, moved by its image's matrix.
//
// From the host:
//   THETA_TYPE, RANK  the matrices' type; the number of spatial axes
//   arg_extent(axis)  the grid's extents
//   arg_span(axis)    the distance from -1 to 1 in pixels, or 1

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int point = index / RANK;
  Real base[RANK];
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = over_extent(axis, point);
    int position = point - outer * arg_extent(axis);
    base[RANK - 1 - axis] = to_real(position - (arg_extent(axis) - 1 - position)) / to_real(arg_span(axis));
    point = outer;
  }
  int row = (point * RANK + index % RANK) * (RANK + 1);
  Real sum = 0.0f;
  UNROLL for (int i = 0; i < RANK; ++i) sum = multiply_add(REAL_AT(theta, THETA_TYPE, row + i), base[i], sum);
  return element_of(sum + REAL_AT(theta, THETA_TYPE, row + RANK), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
