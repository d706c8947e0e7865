// Applies an element-wise formula to inputs that broadcast. A work item computes CHUNKS chunks of the output.
//
// From the host:
//   FORMULA                         statements from the inputs' bits to the result's
//   CHUNKS, INPUTS                  chunks a work item; one to three inputs
//   INPUT_BYTES(i), ACCESS(i)       an input's element size; one of the ways below to read it
//   INPUT_UNIT_0, INPUT_UNIT_1, INPUT_UNIT_2  the type of one load of each
//   RANK, arg_extent(axis)          the output's axes and extents
//   VARYING_AXES(i)                 a bit for each axis that an input does not broadcast on
//   arg_stride(i * RANK + axis)     its strides
//   arg_elements, arg_chunks        in the output
//   arg_p, arg_q                    the formula's constants; one of 64 bits has a second word, *_high

#include "arithmetic.cl"
#include "exponentials.cl"
#include "output.cl"

#define DENSE 0     // It has the output's shape.
#define ROW 1       // A chunk of the output matches an aligned chunk of it.
#define SPLAT 2     // A chunk of the output matches one element of it.
#define TWO_ROWS 3  // A chunk may cross the end of one row.
#define GATHER 4    // Rows are shorter than a chunk.

#define VARIES(input, axis) (((VARYING_AXES(input) >> (axis)) & 1) != 0)

INLINE Bits formula(Bits bits0, Bits bits1, Bits bits2, Arguments args) {
  FORMULA;
}

INLINE int locate(int input, int index, Arguments args) {
  int offset = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_extent(axis, index);
    if (VARIES(input, axis)) offset += (index - outer * arg_extent(axis)) * arg_stride(input * RANK + axis);
    index = outer;
  }
  return offset;
}

INLINE uint4 fetch(global const void* data, int input, int chunk, Arguments args) {
  const int bytes = INPUT_BYTES(input);
  const int first = chunk * OUTPUT_LANES;
  if (ACCESS(input) == DENSE) return load_chunk(data, chunk, bytes * OUTPUT_LANES);
  const int start = locate(input, first, args);
  if (ACCESS(input) == ROW) return load_chunk(data, (uint)start / OUTPUT_LANES, bytes * OUTPUT_LANES);

  const int last_lane = min(OUTPUT_LANES, arg_elements - first) - 1;
  const int end = locate(input, first + last_lane, args);
  const int left_in_row = (over_extent(RANK - 1, first) + 1) * arg_extent(RANK - 1) - first;
  uint4 gathered = 0;
  if (ACCESS(input) == TWO_ROWS && !VARIES(input, RANK - 1)) {
    const Bits early = element(load_chunk(data, start, bytes), 0, bytes);
    const Bits late = element(load_chunk(data, end, bytes), 0, bytes);
    UNROLL for (int i = 0; i < OUTPUT_LANES; ++i) {
      gathered = with_element(gathered, i, bytes, i < left_in_row ? early : late);
    }
    return gathered;
  }
  UNROLL for (int i = 0; i < OUTPUT_LANES; ++i) {
    const int lane = min(i, last_lane);
    const int offset = ACCESS(input) == SPLAT    ? start
                       : ACCESS(input) == GATHER ? locate(input, first + lane, args)
                       : lane < left_in_row      ? start + lane
                                                 : end - (last_lane - lane);
    gathered = with_element(gathered, i, bytes, element(load_chunk(data, offset, bytes), 0, bytes));
  }
  return gathered;
}

KERNEL map(global void* restrict output, global const void* restrict input0,
#if INPUTS > 1
           global const void* restrict input1,
#endif
#if INPUTS > 2
           global const void* restrict input2,
#endif
           Arguments args) {
  const int first = get_group_id(0) * GROUP_SIZE * CHUNKS + get_local_id(0);
  uint4 operands[CHUNKS][3];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int chunk = min(first + i * GROUP_SIZE, arg_chunks - 1);
    operands[i][0] = fetch(input0, 0, chunk, args);
#if INPUTS > 1
    operands[i][1] = fetch(input1, 1, chunk, args);
#endif
#if INPUTS > 2
    operands[i][2] = fetch(input2, 2, chunk, args);
#endif
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    uint4 result = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Bits bits[3] = {0, 0, 0};
      UNROLL for (int input = 0; input < INPUTS; ++input) {
        bits[input] = element(operands[i][input], lane, INPUT_BYTES(input));
      }
      result = with_element(result, lane, OUTPUT_BYTES, formula(bits[0], bits[1], bits[2], args));
    }
    const int chunk = first + i * GROUP_SIZE;
    store_lanes(output, chunk, result, 0, arg_elements - chunk * OUTPUT_LANES);
  }
}

// For tensorop 0.3
