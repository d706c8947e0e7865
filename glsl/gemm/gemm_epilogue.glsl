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

#include "output.glsl"

#define A 0
#define B 1

layout(std430, binding = 1) readonly restrict buffer OperandA {
  A_UNIT a_units[];
};
layout(std430, binding = 2) readonly restrict buffer OperandB {
  B_UNIT b_units[];
};
#if HAS_C
layout(std430, binding = 3) readonly restrict buffer OperandC {
  uint c[];
};
#endif

// Where one GEMM of the batch begins in A, B, the output and C.
ivec4 batch_starts(int place) {
  ivec4 starts = ivec4(0);
  for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_batch(axis, place);
    starts += (place - outer * arg_batch(axis)) *
              ivec4(arg_a_stride(axis), arg_b_stride(axis), arg_output_stride(axis), arg_c_stride(axis));
    place = outer;
  }
  return starts;
}

// Stores one chunk of sums, unless it lies outside the output.
void store_sums(ivec4 starts, int split, int row, int column, float sums[OUTPUT_LANES]) {
  if (row >= arg_m || column >= arg_n) return;
  int image = bool(IMAGES) ? over_image_columns(column) : 0;
  int first = split * arg_outputs + starts.z + row * arg_row_stride + column +
              image * (arg_image_stride - arg_image_columns);
  int index = divide_by_constant(first, OUTPUT_LANES);
  int errors_at = divide_by_constant(first + arg_split_k * arg_outputs, OUTPUT_LANES);
  uvec4 errors = uvec4(0u);
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    float value = sums[lane] * intBitsToFloat(arg_alpha_low);
#if HAS_C
    int place = starts.w + row * arg_c_row_stride + (column + lane) * arg_c_column_stride;
    uint bits = LOAD_CHUNK(c, place, INPUT_BYTES).x;
    if (arg_first_split + split == 0) value += VALUE(bits) * intBitsToFloat(arg_beta_low);
#endif
#if COMPENSATE
    if (arg_first_split > 0) {
      value = exactly(value);
      float error = error_of_sum(as_float(word_of(widen(output_units[index]), lane)), value);
      errors[lane] = as_uint(as_float(word_of(widen(output_units[errors_at]), lane)) + error);
    }
#endif
#if ACCUMULATE
    if (arg_first_split > 0) value += as_float(word_of(widen(output_units[index]), lane));
#endif
    chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(value));
  }
  if (bool(COMPENSATE)) store_chunk(errors_at, errors);
  store_chunk(index, chunk);
}

// For tensorop 0.3
