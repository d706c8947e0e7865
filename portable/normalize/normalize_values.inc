// What the normalisation kernels share: from an element and its row's statistics to its result. The file that
// NORMALIZATION names defines statistics_of(acc, count), which are four Reals, and normalized_value(value, s).
//
// If a subnormal value can have a normal result, it also defines LIFTS_VALUES, value_watched(watch, value, s) and
// lifted_value(value, s), which is LIFT times the result. Or it defines PROPORTIONAL, if the result is so to the value.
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
#include "linked_output.inc"
#include "reducer.inc"

#if OUTPUT_TYPE == F16
#define FACTOR_TYPE ELEMENT_TYPE
#else
#define FACTOR_TYPE OUTPUT_TYPE
#endif
#include "subnormal_factors.inc"

#define NOT_A_NUMBER to_real(as_float(0x7fc00000u))

#include NORMALIZATION

#if defined(CAREFUL_PRODUCTS) && defined(PROPORTIONAL)
#define LIFTS_VALUES 1
#define value_watched(watch, value, s) watched(watch, value)
#define lifted_value(value, s) normalized_value(lifted(value), s)
#endif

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

INLINE int affine_index(CONTEXT int first, int lane) {
  int steps = over_affine_period(ON(ONE_LOOKUP) ? first : first + lane);
  return steps - over_affine_size(steps) * arg_affine_size;
}

INLINE Real scale_of(CONTEXT int first, int lane) {
  int index = affine_index(PASS first, lane);
  return affine_value(SCALES_AT(scales, index), lane);
}

INLINE Real bias_of(CONTEXT int first, int lane) {
  int index = affine_index(PASS first, lane);
  return affine_value(BIASES_AT(index), lane);
}
#endif

// A chunk's scales and biases, where one load takes each. They can be fetched before the statistics are known.
RECORD(Affine) {
  uint4 scales;
  uint4 biases;
};

INLINE Affine affine_at(CONTEXT int index) {
  Affine fetched;
  fetched.scales = fetched.biases = NO_CHUNK;
#if defined(SCALES_TYPE) && ONE_LOOKUP
  fetched.scales = SCALES_AT(scales, index);
  if (ON(HAS_BIAS)) fetched.biases = BIASES_AT(index);
#endif
  return fetched;
}

INLINE Affine fetch_affine(CONTEXT int first) {
#if defined(SCALES_TYPE) && ONE_LOOKUP
  return affine_at(PASS affine_index(PASS first, 0));
#else
  return affine_at(PASS 0);
#endif
}

// The result for one lane of the chunk whose first element is `first`.
INLINE Bits normalized_with(CONTEXT Affine fetched, uint4 chunk, int first, int lane, Real4 s) {
  Real value = normalized_value(value_of(element(chunk, lane, INPUT_BYTES)), s);
#ifdef SCALES_TYPE
  Real scale = ON(ONE_LOOKUP) ? affine_value(fetched.scales, lane) : scale_of(PASS first, lane);
  value = !ON(HAS_BIAS) ? value * scale : value * scale + (ON(ONE_LOOKUP) ? affine_value(fetched.biases, lane) : bias_of(PASS first, lane));
#endif
  return BITS_OF(value, OUTPUT_TYPE);
}

INLINE Bits normalized(CONTEXT uint4 chunk, int first, int lane, Real4 s) {
  return normalized_with(PASS fetch_affine(PASS first), chunk, first, lane, s);
}

// A work item that saw a subnormal stores its results again, with care. That comes last, so that it holds no register
// before.
#ifdef LIFTS_VALUES
INLINE uint lane_watched(CONTEXT uint watch, uint4 chunk, int first, int lane, Real4 s) {
#ifdef SCALES_TYPE
  watch = watched(watch, scale_of(PASS first, lane));
#endif
  return value_watched(watch, value_of(element(chunk, lane, INPUT_BYTES)), s);
}

INLINE Bits normalized_with_care(CONTEXT int first, int lane, Real4 s) {
  Real given = value_of(input_element(PASS first + lane));
  Real value = exactly(normalized_value(given, s));
  Real lowering = 1.0f;
  if (saw_subnormal(value_watched(NEW_WATCH, given, s))) {
    // What is small stays lifted until it is scaled.
    Real raised = exactly(lifted_value(given, s));
    bool small = isfinite(raised) && fabs(raised) < 1.0f;
    if (small) lowering = OVER_LIFT;
    if (isfinite(raised) || !isfinite(value)) value = small ? raised : exactly(raised * OVER_LIFT);
  }
#ifdef SCALES_TYPE
  value = exactly(product(value, scale_of(PASS first, lane))) * lowering;
  if (ON(HAS_BIAS)) value += bias_of(PASS first, lane);
#else
  value *= lowering;
#endif
  return BITS_OF(value, OUTPUT_TYPE);
}
#else
INLINE uint lane_watched(CONTEXT uint watch, uint4 chunk, int first, int lane, Real4 s) {
  return watch;
}
#endif

// For tensorop 0.3
