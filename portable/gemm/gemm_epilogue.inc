// Where the sums of gemm_tiled, gemm_mma, gemm_cpu and gemv go: through epilogue.inc, with C as the addend, and then
// rounded into the output. C is also the bias of a convolution.
//
// With split-K each split has an output of its own, which a reduction adds up afterwards, and only the first
// takes C. A K too long for one launch takes several, and with ACCUMULATE the later ones add to what is
// there.
//
// From the host:
//   INPUT_BYTES                     the size of an element of the buffers a_matrix, b_matrix and c_matrix
//   VALUE(bits), RESULT(value)      an element as a Real, and back
//   HAS_C, ACCUMULATE               1 if there is a C; 1 if K takes several launches
//   COMPENSATE                      1 if what those additions lose is summed too, after the splits' outputs
//   arg_m, arg_n, arg_k             A is M x K, and B is K x N
//   RANK, arg_batch(axis)           the batch's axes and extents
//   arg_a_stride(axis), arg_b_stride(axis), arg_c_stride(axis), arg_output_stride(axis)
//                                   elements from one matrix of the batch to the next
//   arg_row_stride, arg_outputs     elements from one output row, and from one split's output, to the next
//   arg_c_row_stride, arg_c_column_stride  the same within C; 0 where it broadcasts
//   arg_split_k, arg_split_length   splits in this launch, and the length of each along K
//   arg_first_split                 splits that earlier launches summed
//   IMAGES                          1 if a row's columns are neighbours only within an image
//   arg_image_columns, arg_image_stride  columns in an image, and elements from one image to the next

#include "epilogue.inc"
#include "linked_output.inc"

#define A 0
#define B 1

// Where one GEMM of the batch begins in A, B, the output and C.
INLINE int4 batch_starts(CONTEXT int place) {
  int4 starts = make_int4(0, 0, 0, 0);
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_batch(axis, place);
    starts += (place - outer * arg_batch(axis)) *
              make_int4(arg_a_stride(axis), arg_b_stride(axis), arg_output_stride(axis), arg_c_stride(axis));
    place = outer;
  }
  return starts;
}

INLINE int addend_place(CONTEXT int4 starts, int row, int column) {
  return starts.w + min(row, arg_m - 1) * arg_c_row_stride + min(column, arg_n - 1) * arg_c_column_stride;
}

INLINE Bits result_with_addend(CONTEXT int place, int split, Real sum) {
#if HAS_C
  Real addend = VALUE(LOAD_ELEMENT(c_matrix, place, INPUT_BYTES, INPUT_BYTES));
#else
  Real addend = to_real(0);
#endif
  Real value = finished_sum(PASS_ARGUMENTS sum, ALPHA, ON(HAS_C) && arg_first_split + split == 0, addend);
  return RESULT(value);
}

// The bits of a result. Outside the output they are of no use, but safe to ask for.
INLINE Bits apply_epilogue(CONTEXT int4 starts, int split, int row, int column, Real sum) {
  return result_with_addend(PASS addend_place(PASS starts, row, column), split, sum);
}

INLINE Real real_in(uint4 chunk, int lane) {
  return real_from_bits(element(chunk, lane, REAL_BYTES));
}

// Stores one chunk of results, unless it lies outside the output.
INLINE void store_results(CONTEXT int4 starts, int split, int row, int column, uint4 chunk) {
  if (row >= arg_m || column >= arg_n) return;
  int image = ON(IMAGES) ? over_image_columns(column) : 0;
  int first = split * arg_outputs + starts.z + row * arg_row_stride + column +
              image * (arg_image_stride - arg_image_columns);
  int index = divide_by_constant(first, OUTPUT_LANES);
#if ACCUMULATE
  int errors_at = ON(COMPENSATE) ? divide_by_constant(first + arg_split_k * arg_outputs, OUTPUT_LANES) : 0;
  uint4 errors = NO_CHUNK;
  if (arg_first_split > 0) {
    uint4 before = LOAD_CHUNK(output, index, OUTPUT_CHUNK);
    uint4 earlier_errors = ON(COMPENSATE) ? LOAD_CHUNK(output, errors_at, OUTPUT_CHUNK) : NO_CHUNK;
    uint4 more = chunk;
    chunk = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Real a = real_in(before, lane);
      Real b = exactly(real_in(more, lane));
      chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(a + b));
      errors = with_element(errors, lane, OUTPUT_BYTES, RESULT(real_in(earlier_errors, lane) + error_of_sum(a, b)));
    }
  }
  if (ON(COMPENSATE)) store_chunk(PASS errors_at, errors);
#endif
  store_chunk(PASS index, chunk);
}

// The sums are those of one chunk, from the start of `sums` on.
INLINE void store_sums(CONTEXT int4 starts, int split, int row, int column, IN_ARRAY(Real, sums, OUTPUT_LANES)) {
  uint4 chunk = NO_CHUNK;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane)
    chunk = with_element(chunk, lane, OUTPUT_BYTES, apply_epilogue(PASS starts, split, row, column + lane, sums[lane]));
  store_results(PASS starts, split, row, column, chunk);
}

// For tensorop 0.3
