// What the transposing kernels share. The input is contiguous along axis A, and the output along axis B;
// RANK other axes, innermost first, repeat that.

#include "output.cl"

// Where one repeat begins, in the input and in the output.
INLINE int2 repeat_start(int repeat, Arguments args) {
  int2 start = (int2)(arg_offset, 0);
  UNROLL for (int axis = 0; axis < RANK; ++axis) {
    const int outer = axis == RANK - 1 ? 0 : over_extent(axis, repeat);
    start += (repeat - outer * arg_extent(axis)) * (int2)(arg_input_stride(axis), arg_output_stride(axis));
    repeat = outer;
  }
  return start;
}
