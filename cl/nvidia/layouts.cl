// Where the elements of a matrix lie in a tensor. Each side of the matrix, its rows or its columns, is a few
// of the tensor's axes, so one description serves a plain matrix, NCHW pixels across images, weights in
// ONNX's order, and the im2col matrix of an implicit GEMM, which is never stored.
//
//    row = (image, y, x)        --> offset, and a bit for each tap that falls in the padding
//    column = (channel, ky, kx) --> offset, and the bits of its own taps
//
// The offsets add up, and an element is a zero of the padding where the two sides have a bit in common.
//
// From the host:
//   FIRST_AXIS(side)    sides are numbered 2 * matrix for rows and the next for columns; each has the
//                       axes from this one to the next side's
//   MOST_AXES           on any side
//   arg_count(side)     its length
//   arg_extent(axis), arg_stride(axis)  strides count elements
//   ROLE(axis)          CORNER if it places windows that reach past the tensor, TAP if it runs within them
//   FIRST_BIT(axis)     that of the window's first tap
//   TAPS(axis), DILATION(axis), arg_step(axis), arg_pad(axis), arg_limit(axis)
//                       for a corner: tap t is at place * step - pad + t * dilation, if within the limit

#define CORNER 1
#define TAP 2

#define ROWS(matrix) (2 * (matrix))
#define COLUMNS(matrix) (2 * (matrix) + 1)
#define HAS_ONE_AXIS(side) (FIRST_AXIS((side) + 1) - FIRST_AXIS(side) == 1)

// A row or a column.
typedef struct {
  uint offset;
  uint bits;
} Place;

// Not 0 for an element that is padding, or outside the matrix.
INLINE uint outside(Place row, Place column) {
  return row.bits & column.bits;
}

INLINE uint taps_before(int position, int corner, int axis) {
  return min((uint)(max(position - corner, 0) + DILATION(axis) - 1) / DILATION(axis), (uint)TAPS(axis));
}

INLINE Place place_of(int side, int index, Arguments args) {
  // Rows always have the highest bit and columns the next. One that does not exist has both.
  Place place = {0, index >= arg_count(side) ? 3u << 30 : side % 2 == 0 ? 2u << 30 : 1u << 30};
  UNROLL for (int i = 1; i <= MOST_AXES; ++i) {
    const int axis = FIRST_AXIS(side + 1) - i;
    if (axis < FIRST_AXIS(side)) continue;
    const int outer = axis == FIRST_AXIS(side) ? 0 : over_extent(axis, index);
    const uint along = index - outer * arg_extent(axis);
    place.offset += along * arg_stride(axis);
    if (ROLE(axis) == TAP) place.bits |= (1u << FIRST_BIT(axis)) << along;
    if (ROLE(axis) == CORNER) {
      const int corner = along * arg_step(axis) - arg_pad(axis);
      const uint inside =
          (1u << taps_before(arg_limit(axis), corner, axis)) - (1u << taps_before(0, corner, axis));
      place.bits |= (inside ^ ((1u << TAPS(axis)) - 1)) << FIRST_BIT(axis);
    }
    index = outer;
  }
  return place;
}

// For tensorop 0.3
