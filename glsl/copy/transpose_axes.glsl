// What the transposing shaders share. The input is contiguous along axis A, and the output along axis B;
// RANK other axes, innermost first, repeat that.

#include "input.glsl"
#include "output.glsl"

// Where one repeat begins, in the input and in the output.
ivec2 repeat_start(int repeat) {
  ivec2 start = ivec2(arg_offset, 0);
  for (int axis = 0; axis < RANK; ++axis) {
    int outer = axis == RANK - 1 ? 0 : over_extent(axis, repeat);
    start += (repeat - outer * arg_extent(axis)) * ivec2(arg_input_stride(axis), arg_output_stride(axis));
    repeat = outer;
  }
  return start;
}
