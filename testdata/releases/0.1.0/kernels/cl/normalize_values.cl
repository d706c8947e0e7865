// What the normalisation kernels share. STATISTICS(acc, count) turns a row's Acc into what NORMALIZE(value,
// s) needs; VALUE(bits) and RESULT(value) convert elements.
//
// With AFFINE_BYTES a scale and a bias follow, from one buffer. With ONE_LOOKUP a chunk of the output takes
// one chunk of each, or one element; otherwise each of its elements has its own.

#include "output.cl"
#include "reducer.cl"

#ifdef AFFINE_BYTES
#define AFFINE_PARAMETER global const void* restrict affine,
#define AFFINE_ARGUMENT affine,
#define AFFINE_LANES (AFFINE_CHUNK / AFFINE_BYTES)

INLINE Real scale_and_shift(global const void* affine, Real value, int first, int lane, Arguments args) {
  const int step = over_affine_period(ONE_LOOKUP ? first : first + lane);
  const uint index = step - over_affine_size(step) * arg_affine_size;
  const uint4 scale = load_chunk(affine, index / AFFINE_LANES, AFFINE_CHUNK);
  const uint4 bias = load_chunk(affine, (arg_bias_start + index) / AFFINE_LANES, AFFINE_CHUNK);
  return value * AFFINE_VALUE(element(scale, lane % AFFINE_LANES, AFFINE_BYTES)) +
         AFFINE_VALUE(element(bias, lane % AFFINE_LANES, AFFINE_BYTES));
}
#else
#define AFFINE_PARAMETER
#define AFFINE_ARGUMENT
#endif

INLINE Statistics statistics_of(Acc acc, int count) {
  return STATISTICS(acc, count);
}

// The result for one lane of the chunk whose first element is `first`.
INLINE Bits normalized(AFFINE_PARAMETER uint4 chunk, int first, int lane, Statistics s, Arguments args) {
  Real value = VALUE(element(chunk, lane, INPUT_BYTES));
  value = NORMALIZE(value, s);
#ifdef AFFINE_BYTES
  value = scale_and_shift(affine, value, first, lane, args);
#endif
  return RESULT(value);
}
