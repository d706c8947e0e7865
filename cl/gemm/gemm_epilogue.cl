// The epilogue of every GEMM kernel: output = alpha * sum + beta * C, rounded and stored. C is also the bias
// of a convolution.
//
// With split-K each split has an output of its own, which a reduction adds up afterwards, and only the first
// takes C. A K too long for one launch takes several, and with ACCUMULATE the later ones add to what is
// there.
//
// From the host:
//   Real, INPUT_BYTES               the type of the sums; the size of an element of A, B and C
//   VALUE(bits), RESULT(value)      an element as a Real, and back
//   HAS_C, ACCUMULATE               1 if there is a C; 1 if K takes several launches
//   COMPENSATE                      1 if what those additions lose is summed too, after the splits' outputs
//   arg_m, arg_n, arg_k             A is M x K, and B is K x N
//   arg_alpha_low, arg_alpha_high, arg_beta_low, arg_beta_high  the words of alpha and beta
//   RANK, arg_batch(axis)           the batch's axes and extents
//   arg_a_stride(axis), arg_b_stride(axis), arg_c_stride(axis), arg_output_stride(axis)
//                                   elements from one matrix of the batch to the next
//   arg_row_stride, arg_outputs     elements from one output row, and from one split's output, to the next
//   arg_c_row_stride, arg_c_column_stride  the same within C; 0 where it broadcasts
//   arg_split_k, arg_split_length   splits in this launch, and the length of each along K
//   arg_first_split                 splits that earlier launches summed
//   IMAGES                          1 if a row's columns are neighbours only within an image
//   arg_image_columns, arg_image_stride  columns in an image, and elements from one image to the next

#include "output.cl"

#define A 0
#define B 1

#ifdef FLOAT64
#define REAL_ARGUMENT(low, high) as_double((int2)(low, high))
#else
#define REAL_ARGUMENT(low, high) as_float(low)
#endif

#if HAS_C
#define C_PARAMETER global const void* restrict c,
#define C_ARGUMENT c,
#else
#define C_PARAMETER
#define C_ARGUMENT
#endif

// Where one GEMM of the batch begins in A, B, the output and C.
INLINE int4 batch_starts(int place, Arguments args) {
  int4 starts = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_batch(axis, place);
    starts += (place - outer * arg_batch(axis)) *
              (int4)(arg_a_stride(axis), arg_b_stride(axis), arg_output_stride(axis), arg_c_stride(axis));
    place = outer;
  }
  return starts;
}

// The bits of alpha * sum + beta * C. Outside the output they are of no use, but safe to ask for.
INLINE Bits apply_epilogue(C_PARAMETER int4 starts, int split, int row, int column, Real sum,
                           Arguments args) {
  Real value = sum * REAL_ARGUMENT(arg_alpha_low, arg_alpha_high);
#if HAS_C
  const int place =
      starts.w + min(row, arg_m - 1) * arg_c_row_stride + min(column, arg_n - 1) * arg_c_column_stride;
  const Real more = VALUE(element(load_chunk(c, place, INPUT_BYTES), 0, INPUT_BYTES));
  if (arg_first_split + split == 0) value += more * REAL_ARGUMENT(arg_beta_low, arg_beta_high);
#endif
  return RESULT(value);
}

INLINE Real real_in(uint4 chunk, int lane) {
  return REAL_ARGUMENT(word_of(chunk, lane * OUTPUT_BYTES / 4), word_of(chunk, 2 * lane + 1));
}

// Stores one chunk of results, unless it lies outside the output.
INLINE void store_results(global void* output, int4 starts, int split, int row, int column, uint4 chunk,
                          Arguments args) {
  if (row >= arg_m || column >= arg_n) return;
  const int image = IMAGES ? over_image_columns(column) : 0;
  const uint first = split * arg_outputs + starts.z + row * arg_row_stride + column +
                     image * (arg_image_stride - arg_image_columns);
  const uint errors_at = (first + arg_split_k * arg_outputs) / OUTPUT_LANES;
  uint4 errors = 0;
  if (ACCUMULATE && arg_first_split > 0) {
    const uint4 before = load_chunk(output, first / OUTPUT_LANES, OUTPUT_CHUNK);
    const uint4 earlier_errors = COMPENSATE ? load_chunk(output, errors_at, OUTPUT_CHUNK) : (uint4)(0);
    const uint4 more = chunk;
    chunk = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const Real a = real_in(before, lane);
      const Real b = real_in(more, lane);
      chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(a + b));
      errors = with_element(errors, lane, OUTPUT_BYTES,
                            RESULT(real_in(earlier_errors, lane) + error_of_sum(a, b)));
    }
  }
  if (COMPENSATE) store_chunk(output, errors_at, errors);
  store_chunk(output, first / OUTPUT_LANES, chunk);
}

INLINE void store_sums(global void* output, C_PARAMETER int4 starts, int split, int row, int column,
                       const Real* sums, Arguments args) {
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    chunk = with_element(chunk, lane, OUTPUT_BYTES,
                         apply_epilogue(C_ARGUMENT starts, split, row, column + lane, sums[lane], args));
  }
  store_results(output, starts, split, row, column, chunk, args);
}

// For tensorop 0.3
