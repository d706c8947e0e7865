// Finds where the elements of a dense output lie in a strided, padded view of the input.
//
// From the host:
//   INPUT_BYTES                     the size of an element: 1, 2 or 4
//   RANK, arg_extent(axis), arg_elements  the output's axes, extents and size
//   arg_offset, arg_stride(axis)    the view's first element and strides
//   PADDED_AXES, BORDER             a bit for each padded axis; one of the modes below
//   arg_pad(axis), arg_source_extent(axis)  the padding before the view, and the view's extent
//   arg_fill_low, arg_fill_high     the two words that constant padding repeats

#define CONSTANT 0
#define EDGE 1
#define REFLECT 2
#define SYMMETRIC 3
#define WRAP 4

#define IS_PADDED(axis) (((PADDED_AXES >> (axis)) & 1) != 0)
#define WORD_LANES (4 / INPUT_BYTES)
#define OUTSIDE (-1)

// The position that stands in for one beyond the ends of an axis.
INLINE int fold(int position, int extent) {
  if (BORDER == EDGE) return clamp(position, 0, extent - 1);
  if (BORDER == CONSTANT || within(position, extent)) return position;
  if (BORDER == WRAP) return position < 0 ? extent - 1 - (-1 - position) % extent : position % extent;
  int repeated = BORDER == SYMMETRIC ? 1 : 0;
  uint period = max(2u * to_uint(extent - 1 + repeated), 1u);
  uint phase = (to_uint(abs(position)) - to_uint(position < 0 ? repeated : 0)) % period;
  return to_int(phase < to_uint(extent) ? phase : period - to_uint(repeated) - phase);
}

// The input's element for a flat index over the first `axes` axes, or OUTSIDE.
INLINE int locate(CONTEXT int index, int axes) {
  uint offset = to_uint(arg_offset);
  bool inside = true;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    if (axis < axes) {
      int outer = axis == 0 ? 0 : over_extent(axis, index);
      int position = index - outer * arg_extent(axis);
      index = outer;
      if (IS_PADDED(axis)) {
        position = fold(position - arg_pad(axis), arg_source_extent(axis));
        if (BORDER == CONSTANT) inside = BOTH(inside, within(position, arg_source_extent(axis)));
      }
      // In the padding this may wrap.
      offset += to_uint(position) * to_uint(arg_stride(axis));
    }
  }
  return inside ? to_int(offset) : OUTSIDE;
}

// The constant repeats every two words, so that it can be a 64-bit value.
INLINE uint fill_word(CONTEXT int word) {
  return to_uint((word & 1) != 0 ? arg_fill_high : arg_fill_low);
}

INLINE uint gather_word(CONTEXT int word) {
  uint fill = fill_word(PASS word) & low_bytes(INPUT_BYTES);
  uint gathered = 0u;
  UNROLL for (int lane = 0; lane < WORD_LANES; ++lane) {
    int offset = locate(PASS min(word * WORD_LANES + lane, arg_elements - 1), RANK);
    bool filled = BORDER == CONSTANT && PADDED_AXES != 0 && offset == OUTSIDE;
    gathered |= (filled ? fill : LOAD_CHUNK(input, offset, INPUT_BYTES).x) << (8 * INPUT_BYTES * lane);
  }
  return gathered;
}

// For tensorop 0.3
