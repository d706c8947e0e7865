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

#include "output.cl"
#include "reducer.cl"

#ifdef AFFINE_BYTES
#if BIAS_BUFFER
#define AFFINE_PARAMETER global const void* restrict scales, global const void* restrict biases,
#define AFFINE_ARGUMENT scales, biases,
#define BIAS_CHUNK(index) load_chunk(biases, (index) / AFFINE_LANES, AFFINE_CHUNK)
#else
#define AFFINE_PARAMETER global const void* restrict scales,
#define AFFINE_ARGUMENT scales,
#define BIAS_CHUNK(index) load_chunk(scales, (arg_bias_start + (index)) / AFFINE_LANES, AFFINE_CHUNK)
#endif
#define AFFINE_LANES (AFFINE_CHUNK / AFFINE_BYTES)

INLINE Real scale_and_shift(AFFINE_PARAMETER Real value, int first, int lane, Arguments args) {
  const int step = over_affine_period(ONE_LOOKUP ? first : first + lane);
  const uint index = step - over_affine_size(step) * arg_affine_size;
  const uint4 chunk = load_chunk(scales, index / AFFINE_LANES, AFFINE_CHUNK);
  const Real scale = AFFINE_VALUE(element(chunk, lane % AFFINE_LANES, AFFINE_BYTES));
  if (!HAS_BIAS) return value * scale;
  return value * scale + AFFINE_VALUE(element(BIAS_CHUNK(index), lane % AFFINE_LANES, AFFINE_BYTES));
}
#else
#define AFFINE_PARAMETER
#define AFFINE_ARGUMENT
#endif

#ifdef FLOAT64
#define wide_power pow
#else
// Much quicker than pow. Rounding y log2(x) would cost digits far from 1, so x's exponent is multiplied
// apart, and exactly.
INLINE float wide_power(float x, float y) {
  const int exponent = clamp((as_int(x) >> 23) - 127, -126, 126);
  const float y_head = as_float(as_uint(y) & 0xffffff00u);
  const float near = exp2(fma(log2(x * as_float((127 - exponent) << 23)), y, (y - y_head) * exponent));
  return y == 0 ? 1 : x == 0 || isinf(x) ? near : near * exp2(y_head * exponent);
}
#endif

INLINE Statistics statistics_of(Acc acc, int count) {
  return STATISTICS(acc, count);
}

// The result for one lane of the chunk whose first element is `first`.
INLINE Bits normalized(AFFINE_PARAMETER uint4 chunk, int first, int lane, Statistics s, Arguments args) {
  Real value = VALUE(element(chunk, lane, INPUT_BYTES));
  value = NORMALIZE(value, s);
#ifdef AFFINE_BYTES
  value = scale_and_shift(AFFINE_ARGUMENT value, first, lane, args);
#endif
  return RESULT(value);
}

// For tensorop 0.3
