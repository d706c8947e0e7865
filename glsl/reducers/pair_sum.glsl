// As integer_sum.inc and wide_mean.inc, for 64-bit integers as pairs of words.
//
// From the host:
//   MULTIPLIES, TERMS_LOW, TERMS_HIGH  as there

#include "wide_integers.glsl"

#if TAKES_MEAN
Acc lift(Bits bits, int position) {
  return uvec4(bits, uvec2(IS_SIGNED(ELEMENT_TYPE) ? sign_mask(bits.y) : 0u));
}

Acc combine(Acc a, Acc b) {
  return quad_add(a, b);
}

Bits finish(Acc acc, int count) {
#ifdef TERMS_LOW
  return quad_quotient(acc, TERMS_LOW, IS_SIGNED(ELEMENT_TYPE));
#else
  return quad_quotient(acc, PAIR(count), IS_SIGNED(ELEMENT_TYPE));
#endif
}
#else
Acc lift(Bits bits, int position) {
  if (ON(OF_SQUARES)) return pair_mul(bits, bits);
  return ON(OF_SIZES) && IS_SIGNED(ELEMENT_TYPE) ? pair_magnitude(bits) : bits;
}

Acc combine(Acc a, Acc b) {
  return ON(MULTIPLIES) ? pair_mul(a, b) : pair_add(a, b);
}

Bits finish(Acc acc, int count) {
  return ON(TAKES_ROOT) ? pair_root(acc) : acc;
}
#endif

// For tensorop 0.3
