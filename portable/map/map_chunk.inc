// An element-wise formula on one chunk of a dense output, with operands that broadcast to it. Where the formula is
// linked to another kernel, that kernel's own result is one more input, after the operands.
//
// From the host:
//   FORMULA, FORMULA_INPUTS         statements from the bits in `inputs` to the result's; how many those are
//   PAIR_FORMULA                    if defined, the same for two f16 in each word
//   FORMULA_LANES, RESULT_BYTES     elements in a chunk; the size of a result
//   OPERAND_BYTES(i), OPERAND_ACCESS(i)  an input's element size; one of the ways below to read it
//   FORMULA_RANK, arg_formula_extent(axis), arg_formula_elements  the output's axes, extents and size
//   VARYING_AXES(i)                 a bit for each axis that an operand does not broadcast on
//   arg_operand_stride(i * FORMULA_RANK + axis)  its strides
//   SHORT_RUNS                      for formula_runs.cl

#include "formulas.inc"
#include "lanes.inc"

INLINE uint2 formula(WITH_ARGUMENTS IN_ARRAY(uint2, inputs, FORMULA_INPUTS)) {
  FORMULA;
}

#if defined(PAIR_FORMULA)
INLINE uint pair_formula(WITH_ARGUMENTS IN_ARRAY(uint, inputs, FORMULA_INPUTS)) {
  PAIR_FORMULA;
}
#endif

#define AS_DENSE 0     // It has the output's shape.
#define AS_ROW 1       // A chunk of the output matches an aligned chunk of it.
#define AS_SPLAT 2     // A chunk of the output matches one element of it.
#define AS_TWO_ROWS 3  // A chunk may cross the end of one row.
#define AS_GATHER 4    // Rows are shorter than a chunk.

#ifdef INPUTS
#define VARIES(operand, axis) (((VARYING_AXES(operand) >> (axis)) & 1) != 0)
// Whether its elements for one chunk of the output do not fit a chunk.
#define IS_WIDE(operand) (OPERAND_BYTES(operand) * FORMULA_LANES > 16)

INLINE uint4 load_operand(CONTEXT int operand, int index, int bytes) {
  return LOAD_NTH_INPUT(operand, index, bytes);
}

INLINE uint2 operand_element(CONTEXT int operand, int index) {
  return load_operand(PASS operand, index, OPERAND_BYTES(operand)).xy;
}

INLINE int locate(CONTEXT int operand, int index) {
  int offset = 0;
  UNROLL for (int axis = FORMULA_RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_formula_extent(axis, index);
    if (VARIES(operand, axis))
      offset += (index - outer * arg_formula_extent(axis)) * arg_operand_stride(operand * FORMULA_RANK + axis);
    index = outer;
  }
  return offset;
}

// One lane's element, for a chunk that begins at `first`.
INLINE uint2 fetch_lane(CONTEXT int operand, int first, int lane) {
  int start = locate(PASS operand, first);
  int last_lane = min(FORMULA_LANES, arg_formula_elements - first) - 1;
  int end = locate(PASS operand, first + last_lane);
  int left_in_row = (over_formula_extent(FORMULA_RANK - 1, first) + 1) * arg_formula_extent(FORMULA_RANK - 1) - first;
  if (OPERAND_ACCESS(operand) == AS_TWO_ROWS && !VARIES(operand, FORMULA_RANK - 1)) {
    uint2 early = operand_element(PASS operand, start);
    uint2 late = operand_element(PASS operand, end);
    return lane < left_in_row ? early : late;
  }
  int within_output = min(lane, last_lane);
  int offset = OPERAND_ACCESS(operand) == AS_DENSE    ? first + within_output
               : OPERAND_ACCESS(operand) == AS_ROW    ? start + lane
               : OPERAND_ACCESS(operand) == AS_SPLAT  ? start
               : OPERAND_ACCESS(operand) == AS_GATHER ? locate(PASS operand, first + within_output)
               : within_output < left_in_row          ? start + within_output
                                                      : end - (last_lane - within_output);
  return operand_element(PASS operand, offset);
}

// An element is only moved here, so its size serves as its type.
INLINE uint4 fetch_operand(CONTEXT int operand, int chunk) {
  int bytes = OPERAND_BYTES(operand);
  int first = chunk * FORMULA_LANES;
  uint4 gathered = NO_CHUNK;
  if (IS_WIDE(operand)) return gathered;
  if (OPERAND_ACCESS(operand) == AS_DENSE) return load_operand(PASS operand, chunk, bytes * FORMULA_LANES);
  if (OPERAND_ACCESS(operand) == AS_ROW) {
    return load_operand(PASS operand, divide_by_constant(locate(PASS operand, first), FORMULA_LANES),
                        bytes * FORMULA_LANES);
  }
  UNROLL for (int lane = 0; lane < FORMULA_LANES; ++lane)
    gathered = with_lane(gathered, lane, bytes, fetch_lane(PASS operand, first, lane));
  return gathered;
}
#endif

// The inputs of one chunk. They are fetched apart from their use, so that several chunks' loads can be in flight.
RECORD(FormulaInputs) {
  uint4 chunks[FORMULA_INPUTS];
};

INLINE FormulaInputs fetch_operands(CONTEXT int chunk) {
  FormulaInputs fetched;
  fetched.chunks[FORMULA_INPUTS - 1] = NO_CHUNK;
#ifdef INPUTS
  // As constants, these leave only one way of reading each input, even before any loop is unrolled.
  fetched.chunks[0] = fetch_operand(PASS 0, chunk);
#if INPUTS > 1
  fetched.chunks[1] = fetch_operand(PASS 1, chunk);
#endif
#if INPUTS > 2
  UNROLL for (int operand = 2; operand < INPUTS; ++operand)
    fetched.chunks[operand] = fetch_operand(PASS INPUTS == 3 ? 2 : operand, chunk);
#endif
#endif
  return fetched;
}

INLINE uint4 mapped_chunk(CONTEXT FormulaInputs fetched, int chunk) {
  uint4 result = NO_CHUNK;
#if defined(PAIR_FORMULA) && FORMULA_LANES > 1
  UNROLL for (int word = 0; word < FORMULA_LANES / 2; ++word) {
    uint inputs[FORMULA_INPUTS];
    UNROLL for (int i = 0; i < FORMULA_INPUTS; ++i) inputs[i] = word_of(fetched.chunks[i], word);
    result = with_element(result, word, 4, pair_formula(PASS_ARGUMENTS inputs));
  }
#else
  UNROLL for (int lane = 0; lane < FORMULA_LANES; ++lane) {
    uint2 inputs[FORMULA_INPUTS];
    UNROLL for (int i = 0; i < FORMULA_INPUTS; ++i) {
      inputs[i] = lane_of(fetched.chunks[i], lane, OPERAND_BYTES(i));
#if defined(INPUTS) && FORMULA_INPUTS > INPUTS
      if (IS_WIDE(i)) inputs[i] = fetch_lane(PASS i, chunk * FORMULA_LANES, lane);
#endif
    }
    result = with_lane(result, lane, RESULT_BYTES, formula(PASS_ARGUMENTS inputs));
  }
#endif
  return result;
}

// For a linked formula: what becomes of the chunk that the kernel has `produced`.
INLINE uint4 linked_chunk(CONTEXT FormulaInputs fetched, int chunk, uint4 produced) {
  fetched.chunks[FORMULA_INPUTS - 1] = produced;
  return mapped_chunk(PASS fetched, chunk);
}

// For tensorop 0.3
