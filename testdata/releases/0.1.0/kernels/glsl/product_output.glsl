// What the product shaders share: the factors, the batch, of RANK axes, and the output. VALUE(bits) and
// RESULT(value) convert elements. With IMAGES, a row's columns are neighbours only within an image.
//
// Each part of a sum has an output of its own, and only the first takes the ADDEND. With CARRY, launches
// after the first add to what is there.

#include "output.glsl"

#define A 0
#define B 1

layout(std430, binding = 1) readonly restrict buffer FactorA {
  A_UNIT a_units[];
};
layout(std430, binding = 2) readonly restrict buffer FactorB {
  B_UNIT b_units[];
};
#if ADDEND
layout(std430, binding = 3) readonly restrict buffer Addend {
  uint addend[];
};
#endif

// Where one product of the batch begins in a, b, the output and the addend.
ivec4 batch_starts(int place) {
  ivec4 starts = ivec4(0);
  for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_batch(axis, place);
    starts += (place - outer * arg_batch(axis)) *
              ivec4(arg_a_stride(axis), arg_b_stride(axis), arg_output_stride(axis), arg_addend_stride(axis));
    place = outer;
  }
  return starts;
}

// Stores one chunk of sums, unless it lies outside the output.
void store_sums(ivec4 starts, int part, int row, int column, float sums[OUTPUT_LANES]) {
  if (row >= arg_rows || column >= arg_columns) return;
  int image = bool(IMAGES) ? over_image_columns(column) : 0;
  int first = part * arg_outputs + starts.z + row * arg_row_stride + column +
              image * (arg_image_stride - arg_image_columns);
  int index = divide_by_constant(first, OUTPUT_LANES);
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    float value = sums[lane] * intBitsToFloat(arg_alpha_low);
#if ADDEND
    int place = starts.w + row * arg_addend_row_stride + (column + lane) * arg_addend_column_stride;
    uint bits = LOAD_CHUNK(addend, place, INPUT_BYTES).x;
    if (arg_first_part + part == 0) value += VALUE(bits) * intBitsToFloat(arg_beta_low);
#endif
#if CARRY
    if (arg_first_part > 0) value += as_float(word_of(widen(output_units[index]), lane));
#endif
    chunk = with_element(chunk, lane, OUTPUT_BYTES, RESULT(value));
  }
  store_chunk(index, chunk);
}
