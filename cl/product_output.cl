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

// Stores one chunk of sums, unless it lies outside the output.
INLINE void store_sums(global void* output, ADDEND_PARAMETER int4 starts, int part, int row, int column,
                       const Real* sums, Arguments args) {
  if (row >= arg_rows || column >= arg_columns) return;
  const int image = IMAGES ? over_image_columns(column) : 0;
  const uint first = part * arg_outputs + starts.z + row * arg_row_stride + column +
                     image * (arg_image_stride - arg_image_columns);
  const bool carries = CARRY && arg_first_part > 0;
  const uint4 before = carries ? load_chunk(output, first / OUTPUT_LANES, OUTPUT_CHUNK) : (uint4)(0);
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    Real value = sums[lane] * REAL_ARGUMENT(arg_alpha_low, arg_alpha_high);
#if ADDEND
    const int place = starts.w + row * arg_addend_row_stride + (column + lane) * arg_addend_column_stride;
    const Real more = VALUE(element(load_chunk(addend, place, INPUT_BYTES), 0, INPUT_BYTES));
    if (arg_first_part + part == 0) value += more * REAL_ARGUMENT(arg_beta_low, arg_beta_high);
#endif
    if (carries)
      value += REAL_ARGUMENT(word_of(before, lane * OUTPUT_BYTES / 4), word_of(before, 2 * lane + 1));
    chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(value));
  }
  store_chunk(output, first / OUTPUT_LANES, chunk);
}
