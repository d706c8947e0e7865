// 1 where a random fraction, which is neither 0 nor 1, is below the element's probability.
//
// From the host:
//   CHANCES_TYPE               of the probabilities
//   arg_one_low, arg_one_high  1 in the output's type

#include "elements.inc"
#include "random_bits.inc"

INLINE uint2 element_at(CONTEXT int index) {
  Real u = fraction_of((random_field(PASS index) & 0xfffffe00u) | 0x100u);
  uint2 chance = ELEMENT(chances, CHANCES_TYPE, index - arg_first);
  bool hit = !is_nan_element(chance, CHANCES_TYPE) && u < real_of(chance, CHANCES_TYPE);
  return hit ? GIVEN(arg_one_low, arg_one_high) : NO_BITS;
}

#include "generate.inc"

// For tensorop 0.3
