// What the normalisation shaders share. STATISTICS(acc, count) turns a row's Acc into what NORMALIZE(value,
// s) needs; VALUE(bits) and RESULT(value) convert elements.
//
// With AFFINE_BYTES a scale and a bias follow, from one buffer. With ONE_LOOKUP a chunk of the output takes
// one chunk of each, or one element; otherwise each of its elements has its own.

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"

#ifdef AFFINE_BYTES
#define AFFINE_LANES (AFFINE_CHUNK / AFFINE_BYTES)

layout(std430, binding = AFFINE_BINDING) readonly restrict buffer Affine {
  AFFINE_UNIT affine[];
};

float affine_value(int index, int lane) {
  int chunk = divide_by_constant(index, AFFINE_LANES);
  return AFFINE_VALUE(element(LOAD_CHUNK(affine, chunk, AFFINE_CHUNK), lane % AFFINE_LANES, AFFINE_BYTES));
}

float scale_and_shift(float value, int first, int lane) {
  int steps = over_affine_period(bool(ONE_LOOKUP) ? first : first + lane);
  int index = steps - over_affine_size(steps) * arg_affine_size;
  return value * affine_value(index, lane) + affine_value(arg_bias_start + index, lane);
}
#endif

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
