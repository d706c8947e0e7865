// One value everywhere.
//
// From the host:
//   arg_value_low, arg_value_high

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  return GIVEN(arg_value_low, arg_value_high);
}

#include "generate.inc"

// For tensorop 0.3
