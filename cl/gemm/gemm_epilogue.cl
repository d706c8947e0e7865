// What the product kernels share: the batch, of RANK axes, and the output. VALUE(bits) and RESULT(value)
// convert elements to and from Real. With IMAGES, a row's columns are neighbours only within an image.
//
// Each part of a sum has an output of its own, and only the first takes the ADDEND. With CARRY, launches
// after the first add to what is there.

#include "output.cl"

#define A 0
#define B 1

#ifdef FLOAT64
#define REAL_ARGUMENT(low, high) as_double((int2)(low, high))
#else
#define REAL_ARGUMENT(low, high) as_float(low)
#endif

#if ADDEND
#define ADDEND_PARAMETER global const void* restrict addend,
#define ADDEND_ARGUMENT addend,
#else
#define ADDEND_PARAMETER
#define ADDEND_ARGUMENT
#endif

// Where one product of the batch begins in a, b, the output and the addend.
INLINE int4 batch_starts(int place, Arguments args) {
  int4 starts = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_batch(axis, place);
    starts += (place - outer * arg_batch(axis)) * (int4)(arg_a_stride(axis), arg_b_stride(axis),
                                                         arg_output_stride(axis), arg_addend_stride(axis));
    place = outer;
  }
  return starts;
}

// The bits of one output, from its sum. Outside the output they are of no use, but safe to ask for.
INLINE Bits result_of(ADDEND_PARAMETER int4 starts, int part, int row, int column, Real sum, Arguments args) {
  Real value = sum * REAL_ARGUMENT(arg_alpha_low, arg_alpha_high);
#if ADDEND
  const int place = starts.w + min(row, arg_rows - 1) * arg_addend_row_stride +
                    min(column, arg_columns - 1) * arg_addend_column_stride;
  const Real more = VALUE(element(load_chunk(addend, place, INPUT_BYTES), 0, INPUT_BYTES));
  if (arg_first_part + part == 0) value += more * REAL_ARGUMENT(arg_beta_low, arg_beta_high);
#endif
  return RESULT(value);
}

INLINE Real real_in(uint4 chunk, int lane) {
  return REAL_ARGUMENT(word_of(chunk, lane * OUTPUT_BYTES / 4), word_of(chunk, 2 * lane + 1));
}

// Stores one chunk of results, unless it lies outside the output.
INLINE void store_results(global void* output, int4 starts, int part, int row, int column, uint4 chunk,
                          Arguments args) {
  if (row >= arg_rows || column >= arg_columns) return;
  const int image = IMAGES ? over_image_columns(column) : 0;
  const uint first = part * arg_outputs + starts.z + row * arg_row_stride + column +
                     image * (arg_image_stride - arg_image_columns);
  if (CARRY && arg_first_part > 0) {
    const uint4 before = load_chunk(output, first / OUTPUT_LANES, OUTPUT_CHUNK);
    const uint4 more = chunk;
    chunk = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(real_in(before, lane) + real_in(more, lane)));
    }
  }
  store_chunk(output, first / OUTPUT_LANES, chunk);
}

INLINE void store_sums(global void* output, ADDEND_PARAMETER int4 starts, int part, int row, int column,
                       const Real* sums, Arguments args) {
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    chunk = with_element(chunk, lane, OUTPUT_BYTES,
                         result_of(ADDEND_ARGUMENT starts, part, row, column + lane, sums[lane], args));
  }
  store_results(output, starts, part, row, column, chunk, args);
}
