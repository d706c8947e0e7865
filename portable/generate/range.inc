// start + index * delta.
//
// From the host:
//   arg_start_low, arg_start_high, arg_delta_low, arg_delta_high  64-bit integers, or Reals

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  uint2 start = GIVEN(arg_start_low, arg_start_high);
  uint2 delta = GIVEN(arg_delta_low, arg_delta_high);
  if (!IS_FLOAT(RESULT_TYPE))
    return wrapped(add_words(start, multiply_words(from_int(index), delta)), RESULT_TYPE);
  // In halves, since the distance from the start may be beyond the type.
  Real part = to_real(index) * (0.5f * real_from_words(delta));
  if (fabs(part) > 1e37f) return element_of(exactly(real_from_words(start) + part) + part, RESULT_TYPE);
  return element_of(real_from_words(start) + to_real(index) * real_from_words(delta), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
