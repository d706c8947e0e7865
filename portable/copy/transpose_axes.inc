// What the transposing kernels share. The input is contiguous along axis A, and the output along axis B. The
// other axes repeat that.
//
// From the host:
//   arg_a, arg_b                    the extents of A and B
//   arg_input_pitch, arg_output_pitch  the input's stride along B, and the output's along A
//   arg_tiles_a, arg_tiles_b        tiles along each, for the kernels that have tiles
//   RANK, arg_extent(axis), arg_repeats  the other axes, innermost first; their extents; the product of those
//   arg_input_stride(axis), arg_output_stride(axis)  their strides
//   arg_offset                      the input's first element

#include "input.inc"
#include "output.inc"

// Where one repeat begins, in the input and in the output.
INLINE int2 repeat_start(CONTEXT int repeat) {
  int2 start = make_int2(arg_offset, 0);
  UNROLL for (int axis = 0; axis < RANK; ++axis) {
    int outer = axis == RANK - 1 ? 0 : over_extent(axis, repeat);
    start += (repeat - outer * arg_extent(axis)) * make_int2(arg_input_stride(axis), arg_output_stride(axis));
    repeat = outer;
  }
  return start;
}

// For tensorop 0.3
