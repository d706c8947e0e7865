// As extreme.inc, for 64-bit integers as pairs of words.
//
// From the host:
//   REVERSING_BITS, WITH_POSITION, LAST  as there

#include "wide_integers.glsl"

// With these flipped, the wanted element is the greatest unsigned one.
#define FLIPPED (IS_SIGNED(ELEMENT_TYPE) ? REVERSING_BITS ^ PAIR_SIGN : REVERSING_BITS)

#if WITH_POSITION
#define IN_ORDER(position) (ON(LAST) ? NOWHERE - 1 - (position) : (position))
#define POSITION(acc) IN_ORDER(int((acc).z))
#define IDENTITY uvec4(0, 0, NOWHERE, 0)

Acc lift(Bits bits, int position) {
  return uvec4(bits ^ FLIPPED, IN_ORDER(position), 0);
}

Acc combine(Acc a, Acc b) {
  return pair_less(b.xy, a.xy) || (a.xy == b.xy && a.z < b.z) ? a : b;
}

Bits finish(Acc acc, int count) {
  return acc.xy ^ FLIPPED;
}
#else
Acc lift(Bits bits, int position) {
  return bits ^ FLIPPED;
}

Acc combine(Acc a, Acc b) {
  return pair_less(a, b) ? b : a;
}

Bits finish(Acc acc, int count) {
  return acc ^ FLIPPED;
}
#endif

// For tensorop 0.3
