// Applies an element-wise formula to inputs that broadcast. A work item computes CHUNKS chunks of the output.
//
// From the host:
//   FORMULA                         statements from the bits in `inputs` to the result's
//   CHUNKS                          chunks a work item
//   INPUT_BYTES(i), ACCESS(i)       an input's element size; one of the ways below to read it
//   RANK, arg_extent(axis)          the output's axes and extents
//   VARYING_AXES(i)                 a bit for each axis that an input does not broadcast on
//   arg_stride(i * RANK + axis)     its strides
//   arg_elements, arg_chunks        in the output

#include "formulas.inc"

// It comes before elements.inc, after which no multiplication is fused with an addition.
INLINE uint2 formula(CONTEXT IN_ARRAY(uint2, inputs, INPUTS)) {
  FORMULA;
}

#include "elements.inc"
#include "output.inc"

#define DENSE 0     // It has the output's shape.
#define ROW 1       // A chunk of the output matches an aligned chunk of it.
#define SPLAT 2     // A chunk of the output matches one element of it.
#define TWO_ROWS 3  // A chunk may cross the end of one row.
#define GATHER 4    // Rows are shorter than a chunk.

#define VARIES(operand, axis) (((VARYING_AXES(operand) >> (axis)) & 1) != 0)

INLINE uint4 load_operand(CONTEXT int operand, int index, int bytes) {
  return LOAD_NTH_INPUT(operand, index, bytes);
}

INLINE uint2 operand_element(CONTEXT int operand, int index) {
  return load_operand(PASS operand, index, INPUT_BYTES(operand)).xy;
}

INLINE int locate(CONTEXT int operand, int index) {
  int offset = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_extent(axis, index);
    if (VARIES(operand, axis)) offset += (index - outer * arg_extent(axis)) * arg_stride(operand * RANK + axis);
    index = outer;
  }
  return offset;
}

// An element is only moved here, so its size serves as its type.
INLINE uint4 fetch(CONTEXT int operand, int chunk) {
  int bytes = INPUT_BYTES(operand);
  int first = chunk * OUTPUT_LANES;
  if (ACCESS(operand) == DENSE) return load_operand(PASS operand, chunk, bytes * OUTPUT_LANES);
  int start = locate(PASS operand, first);
  if (ACCESS(operand) == ROW)
    return load_operand(PASS operand, divide_by_constant(start, OUTPUT_LANES), bytes * OUTPUT_LANES);

  int last_lane = min(OUTPUT_LANES, arg_elements - first) - 1;
  int end = locate(PASS operand, first + last_lane);
  int left_in_row = (over_extent(RANK - 1, first) + 1) * arg_extent(RANK - 1) - first;
  uint4 gathered = NO_CHUNK;
  if (ACCESS(operand) == TWO_ROWS && !VARIES(operand, RANK - 1)) {
    uint2 early = operand_element(PASS operand, start);
    uint2 late = operand_element(PASS operand, end);
    UNROLL for (int i = 0; i < OUTPUT_LANES; ++i)
      gathered = with_lane(gathered, i, bytes, i < left_in_row ? early : late);
    return gathered;
  }
  UNROLL for (int i = 0; i < OUTPUT_LANES; ++i) {
    int lane = min(i, last_lane);
    int offset = ACCESS(operand) == SPLAT    ? start
                 : ACCESS(operand) == GATHER ? locate(PASS operand, first + lane)
                 : lane < left_in_row        ? start + lane
                                             : end - (last_lane - lane);
    gathered = with_lane(gathered, i, bytes, operand_element(PASS operand, offset));
  }
  return gathered;
}

INLINE void work(CONTEXT int group, int item) {
  int first = group * GROUP_SIZE * CHUNKS + item;
  uint4 operands[CHUNKS * INPUTS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int chunk = min(first + i * GROUP_SIZE, arg_chunks - 1);
    // As constants, these leave only one way of reading each input, even before any loop is unrolled.
    operands[i * INPUTS] = fetch(PASS 0, chunk);
#if INPUTS > 1
    operands[i * INPUTS + 1] = fetch(PASS 1, chunk);
#endif
#if INPUTS > 2
    UNROLL for (int operand = 2; operand < INPUTS; ++operand)
      operands[i * INPUTS + operand] = fetch(PASS INPUTS == 3 ? 2 : operand, chunk);
#endif
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    uint4 result = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      uint2 inputs[INPUTS];
      UNROLL for (int operand = 0; operand < INPUTS; ++operand)
        inputs[operand] = lane_of(operands[i * INPUTS + operand], lane, INPUT_BYTES(operand));
      result = with_lane(result, lane, OUTPUT_BYTES, formula(PASS inputs));
    }
    int chunk = first + i * GROUP_SIZE;
    store_lanes(PASS chunk, result, 0, arg_elements - chunk * OUTPUT_LANES);
  }
}

// For tensorop 0.3
