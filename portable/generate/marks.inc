// 1 for each element that is not zero, or that is above a threshold.
//
// From the host:
//   DATA_TYPE, ABOVE                     its type; 1 if there is a threshold
//   arg_threshold_low, arg_threshold_high

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  uint2 bits = ELEMENT(data, DATA_TYPE, index - arg_first);
#if ABOVE
  uint2 threshold = sort_key(GIVEN(arg_threshold_low, arg_threshold_high), DATA_TYPE);
  return from_int(!is_nan_element(bits, DATA_TYPE) && words_below(threshold, sort_key(bits, DATA_TYPE)) ? 1 : 0);
#else
  return from_int(is_zero_element(bits, DATA_TYPE) ? 0 : 1);
#endif
}

#include "generate.inc"

// For tensorop 0.3
