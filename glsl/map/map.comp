// Applies an element-wise formula to inputs that broadcast. An invocation computes CHUNKS chunks of the
// output.
//
// From the host:
//   FORMULA                         statements from the inputs' bits to the result's
//   CHUNKS, INPUTS                  chunks an invocation; one to three inputs
//   INPUT_BYTES(i), ACCESS(i)       an input's element size; one of the ways below to read it
//   INPUT_UNIT_0, INPUT_UNIT_1, INPUT_UNIT_2  the type of one load of each
//   RANK, arg_extent(axis)          the output's axes and extents
//   VARYING_AXES(i)                 a bit for each axis that an input does not broadcast on
//   arg_stride(i * RANK + axis)     its strides
//   arg_elements, arg_chunks        in the output
//   arg_p, arg_q                    the formula's constants; one of 64 bits has a second word, *_high

#include "arithmetic.glsl"
#include "polynomials.glsl"
#include "exponentials.glsl"
#include "logarithms.glsl"
#include "trigonometry.glsl"
#include "pair_arithmetic.glsl"
#include "output.glsl"

#define DENSE 0     // It has the output's shape.
#define ROW 1       // A chunk of the output matches an aligned chunk of it.
#define SPLAT 2     // A chunk of the output matches one element of it.
#define TWO_ROWS 3  // A chunk may cross the end of one row.
#define GATHER 4    // Rows are shorter than a chunk.

#define VARIES(operand, axis) (((VARYING_AXES(operand) >> (axis)) & 1) != 0)

layout(std430, binding = 1) readonly restrict buffer Input0 {
  INPUT_UNIT_0 input0[];
};
#if INPUTS > 1
layout(std430, binding = 2) readonly restrict buffer Input1 {
  INPUT_UNIT_1 input1[];
};
#endif
#if INPUTS > 2
layout(std430, binding = 3) readonly restrict buffer Input2 {
  INPUT_UNIT_2 input2[];
};
#endif

uvec4 load_chunk(int operand, int index, int bytes) {
#if INPUTS > 1
  if (operand == 1) return LOAD_CHUNK(input1, index, bytes);
#endif
#if INPUTS > 2
  if (operand == 2) return LOAD_CHUNK(input2, index, bytes);
#endif
  return LOAD_CHUNK(input0, index, bytes);
}

Bits formula(Bits bits0, Bits bits1, Bits bits2) {
  FORMULA;
}

int locate(int operand, int index) {
  int offset = 0;
  for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_extent(axis, index);
    if (VARIES(operand, axis)) offset += (index - outer * arg_extent(axis)) * arg_stride(operand * RANK + axis);
    index = outer;
  }
  return offset;
}

uvec4 fetch(int operand, int chunk) {
  int bytes = INPUT_BYTES(operand);
  int first = chunk * OUTPUT_LANES;
  if (ACCESS(operand) == DENSE) return load_chunk(operand, chunk, bytes * OUTPUT_LANES);
  int start = locate(operand, first);
  if (ACCESS(operand) == ROW) {
    return load_chunk(operand, divide_by_constant(start, OUTPUT_LANES), bytes * OUTPUT_LANES);
  }

  int last_lane = min(OUTPUT_LANES, arg_elements - first) - 1;
  int end = locate(operand, first + last_lane);
  int left_in_row = (over_extent(RANK - 1, first) + 1) * arg_extent(RANK - 1) - first;
  uvec4 gathered = uvec4(0u);
  if (ACCESS(operand) == TWO_ROWS && !VARIES(operand, RANK - 1)) {
    Bits early = Bits(load_chunk(operand, start, bytes));
    Bits late = Bits(load_chunk(operand, end, bytes));
    for (int i = 0; i < OUTPUT_LANES; ++i) gathered = with_element(gathered, i, bytes, i < left_in_row ? early : late);
    return gathered;
  }
  for (int i = 0; i < OUTPUT_LANES; ++i) {
    int lane = min(i, last_lane);
    int offset = ACCESS(operand) == SPLAT    ? start
                 : ACCESS(operand) == GATHER ? locate(operand, first + lane)
                 : lane < left_in_row        ? start + lane
                                             : end - (last_lane - lane);
    gathered = with_element(gathered, i, bytes, Bits(load_chunk(operand, offset, bytes)));
  }
  return gathered;
}

void main() {
  int first = group_id() * GROUP_SIZE * CHUNKS + local_id();
  uvec4 operands[CHUNKS * 3];
  for (int i = 0; i < CHUNKS; ++i) {
    int chunk = min(first + i * GROUP_SIZE, arg_chunks - 1);
    operands[i * 3] = fetch(0, chunk);
    if (INPUTS > 1) operands[i * 3 + 1] = fetch(1, chunk);
    if (INPUTS > 2) operands[i * 3 + 2] = fetch(2, chunk);
  }
  for (int i = 0; i < CHUNKS; ++i) {
    uvec4 result = uvec4(0u);
    for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Bits bits[3] = Bits[](Bits(0u), Bits(0u), Bits(0u));
      for (int operand = 0; operand < INPUTS; ++operand) {
        bits[operand] = element(operands[i * 3 + operand], lane, INPUT_BYTES(operand));
      }
      result = with_element(result, lane, OUTPUT_BYTES, formula(bits[0], bits[1], bits[2]));
    }
    int chunk = first + i * GROUP_SIZE;
    store_lanes(chunk, result, 0, arg_elements - chunk * OUTPUT_LANES);
  }
}

// For tensorop 0.3
