// low (1 - u) + high u. No step is fused or rearranged, so every device gives the same bits.
//
// From the host:
//   arg_low_low, arg_low_high, arg_high_low, arg_high_high  the bounds, as Reals

#include "elements.inc"
#include "random_bits.inc"

INLINE Real fraction_at(CONTEXT int index) {
  if (RESULT_TYPE == F32) return fraction_of(random_field(PASS index));
  if (RESULT_TYPE != F64) return fraction_of(random_field(PASS index >> 1) >> (16 * (index & 1)) << 16);
  uint2 word = random_word(PASS index);
  return (to_real(word.y) + to_real(word.x >> 11) / 2097152.0f) / 4294967296.0f;
}

INLINE uint2 element_at(CONTEXT int index) {
  Real low = real_from_words(GIVEN(arg_low_low, arg_low_high));
  Real high = real_from_words(GIVEN(arg_high_low, arg_high_high));
  Real u = fraction_at(PASS index);
  Real value = exactly(exactly(low * exactly(1.0f - u)) + exactly(high * u));
  return element_of(value < low ? low : value > high ? high : value, RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
