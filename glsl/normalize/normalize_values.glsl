// What the normalisation kernels share: from an element and its row's statistics to its result.
//
// From the host:
//   INPUT_BYTES, VALUE(bits), RESULT(value)  an element's size; an element as a Real, and back
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   arg_length                      elements that are normalised together
//   Statistics, STATISTICS(acc, count)  what a row's Acc is turned into, and how
//   NORMALIZE(value, s)             the formula over a value and its Statistics
//   AFFINE_BYTES                    the size of an element of the scale; what follows is defined only with a
//                                   scale
//   AFFINE_CHUNK, AFFINE_UNIT, AFFINE_VALUE(bits)  the bytes of one load, their type, and an element's value
//   arg_affine_period, arg_affine_size  flat index i takes element i / period % size of the scale and bias
//   ONE_LOOKUP                      1 if a chunk of the output takes one chunk or one element of each
//   HAS_BIAS, BIAS_BUFFER           1 if there is a bias; 1 if it has a buffer of its own
//   arg_bias_start                  otherwise, where it begins in the scale's
//   AFFINE_BINDING, BIAS_BINDING    the numbers of those buffers

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"

#ifdef AFFINE_BYTES
#define AFFINE_LANES (AFFINE_CHUNK / AFFINE_BYTES)

layout(std430, binding = AFFINE_BINDING) readonly restrict buffer Scales {
  AFFINE_UNIT scales[];
};
#if BIAS_BUFFER
layout(std430, binding = BIAS_BINDING) readonly restrict buffer Biases {
  AFFINE_UNIT biases[];
};
#define BIAS_CHUNK(index) AFFINE_AT(biases, index)
#else
#define BIAS_CHUNK(index) AFFINE_AT(scales, arg_bias_start + index)
#endif
#define AFFINE_AT(units, index) LOAD_CHUNK(units, divide_by_constant(index, AFFINE_LANES), AFFINE_CHUNK)

float affine_value(uvec4 chunk, int lane) {
  return AFFINE_VALUE(element(chunk, lane % AFFINE_LANES, AFFINE_BYTES));
}

float scale_and_shift(float value, int first, int lane) {
  int steps = over_affine_period(bool(ONE_LOOKUP) ? first : first + lane);
  int index = steps - over_affine_size(steps) * arg_affine_size;
  float scale = affine_value(AFFINE_AT(scales, index), lane);
  if (!bool(HAS_BIAS)) return value * scale;
  return value * scale + affine_value(BIAS_CHUNK(index), lane);
}
#endif

// pow rounds y log2(x), which costs digits far from 1. So x's exponent is multiplied apart, and exactly.
float wide_power(float x, float y) {
  if (y == 0.0) return 1.0;
  if (is_nan(x)) return x;
  if (x == 0.0 || isinf(x)) return (x == 0.0) == (y < 0.0) ? as_float(0x7f800000u) : 0.0;
  int exponent = clamp(int(as_uint(x) >> 23) - 127, -126, 126);
  float y_head = as_float(as_uint(y) & 0xffffff00u);
  float near = exp2(y * log2(x * as_float(uint(127 - exponent) << 23)) + (y - y_head) * float(exponent));
  return exactly(near) * exactly(exp2(y_head * float(exponent)));
}

Statistics statistics_of(Acc acc, int count) {
  return STATISTICS(acc, count);
}

// The result for one lane of the chunk whose first element is `first`.
Bits normalized(uvec4 chunk, int first, int lane, Statistics s) {
  float value = VALUE(element(chunk, lane, INPUT_BYTES));
  value = NORMALIZE(value, s);
#ifdef AFFINE_BYTES
  value = scale_and_shift(value, first, lane);
#endif
  return RESULT(value);
}

// For tensorop 0.3
