// 1 for each element that is above a threshold.
//
// From the host:
//   DATA_TYPE  its type
//   arg_threshold_low, arg_threshold_high

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  uint2 bits = ELEMENT(data, DATA_TYPE, index - arg_first);
  uint2 threshold = sort_key(GIVEN(arg_threshold_low, arg_threshold_high), DATA_TYPE);
  return from_int(!is_nan_element(bits, DATA_TYPE) && words_below(threshold, sort_key(bits, DATA_TYPE)) ? 1 : 0);
}

#include "generate.inc"

// For tensorop 0.3
