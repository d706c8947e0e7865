// What the normalisation kernels share: from an element and its row's statistics to its result. The file that
// NORMALIZATION names defines statistics_of(acc, count), which are four Reals, and normalized_value(value, s).
//
// From the host:
//   NORMALIZATION, OUTPUT_TYPE      that file; the type of the results
//   arg_length                      elements that are normalised together
//   SCALES_TYPE                     that of the scale and the bias; what follows is defined only with a scale
//   SCALES_BYTES, SCALES_CHUNK      the size of one of their elements, and of one load
//   arg_affine_period, arg_affine_size  flat index i takes element i / period % size of the scale and bias
//   ONE_LOOKUP                      1 if a chunk of the output takes one chunk or one element of each
//   HAS_BIAS, BIAS_BUFFER           1 if there is a bias; 1 if it has a buffer of its own
//   arg_bias_start                  otherwise, where it begins in the scale's

#include "input.inc"
#include "output.inc"
#include "reducer.inc"

#define NOT_A_NUMBER to_real(as_float(0x7fc00000u))

#include NORMALIZATION

#ifdef SCALES_TYPE
#define SCALES_LANES (SCALES_CHUNK / SCALES_BYTES)
#define SCALES_AT(chunks, index) LOAD_CHUNK(chunks, divide_by_constant(index, SCALES_LANES), SCALES_CHUNK)
#if BIAS_BUFFER
#define BIASES_AT(index) SCALES_AT(biases, index)
#else
#define BIASES_AT(index) SCALES_AT(scales, arg_bias_start + index)
#endif

INLINE Real affine_value(uint4 chunk, int lane) {
  Bits bits = element(chunk, lane % SCALES_LANES, SCALES_BYTES);
  return REAL_OF(bits, SCALES_TYPE);
}

INLINE Real scale_and_shift(CONTEXT Real value, int first, int lane) {
  int steps = over_affine_period(ON(ONE_LOOKUP) ? first : first + lane);
  int index = steps - over_affine_size(steps) * arg_affine_size;
  Real scale = affine_value(SCALES_AT(scales, index), lane);
  return ON(HAS_BIAS) ? value * scale + affine_value(BIASES_AT(index), lane) : value * scale;
}
#endif

// The result for one lane of the chunk whose first element is `first`.
INLINE Bits normalized(CONTEXT uint4 chunk, int first, int lane, Real4 s) {
  Real value = normalized_value(value_of(element(chunk, lane, INPUT_BYTES)), s);
#ifdef SCALES_TYPE
  value = scale_and_shift(PASS value, first, lane);
#endif
  return BITS_OF(value, OUTPUT_TYPE);
}

// For tensorop 0.3
