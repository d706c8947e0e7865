// The greatest element, or its position. Elements are compared as unsigned keys, so that every bit is kept.
//
// From the host:
//   REVERSING_BITS  those that, flipped, make the least element the greatest; or 0
//   WITH_POSITION   1 if the accumulator's y is a position
//   LAST            1 if the last of equal elements counts, and 0 for the first

#define TOP (to_bits(1) << (BITS_WIDTH - 1))
#define BELOW_TOP (BITS_WIDTH - 8 * BYTES_OF(ELEMENT_TYPE))

#if IS_FLOAT(ELEMENT_TYPE)
#define TOP_INFINITY (to_bits(INFINITE(ELEMENT_TYPE)) << (BITS_WIDTH - 32))
#define LOWEST (TOP - 1u - TOP_INFINITY)

// From -inf at 0 to the NaNs of both signs at the top.
INLINE Bits key_of(Bits bits) {
  bits <<= BELOW_TOP;
  return (bits ^ (sign_mask(bits) | TOP)) - LOWEST;
}

INLINE Bits from_key(Bits key) {
  Bits flipped = key + LOWEST;
  return (flipped ^ (sign_mask(~flipped) | TOP)) >> BELOW_TOP;
}

// As a key, but all NaNs are equal, and so are the zeros.
INLINE Bits rank_of(Bits bits) {
  bits <<= BELOW_TOP;
  Bits size = bits & ~TOP;
  return size > TOP_INFINITY ? ~to_bits(0) : bits == size ? TOP + size : TOP - size;
}
#else
INLINE Bits key_of(Bits bits) {
  return IS_SIGNED(ELEMENT_TYPE) ? bits ^ (TOP >> BELOW_TOP) : bits;
}
#define from_key key_of
#define rank_of key_of
#endif

#if WITH_POSITION
#define IN_ORDER(position) (ON(LAST) ? NOWHERE - 1 - (position) : (position))
#define POSITION(acc) IN_ORDER(to_int((acc).y))

// Where only the position is wanted, x is a rank. Otherwise it is the element.
#ifdef RESULT_IS_POSITION
#define HELD(bits) rank_of((bits) ^ REVERSING_BITS)
#define RANK_HELD(acc) (acc).x
#define IDENTITY MAKE(Acc)(to_bits(0), to_bits(NOWHERE))
#else
#define HELD(bits) (bits)
#define RANK_HELD(acc) rank_of((acc).x)
#endif

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(HELD(bits), to_bits(IN_ORDER(position)));
}

INLINE Acc combine(Acc a, Acc b) {
  return RANK_HELD(a) > RANK_HELD(b) || (RANK_HELD(a) == RANK_HELD(b) && a.y < b.y) ? a : b;
}

INLINE Bits finish(Acc acc, int count) {
  return acc.x;
}
#else
INLINE Acc lift(Bits bits, int position) {
  return key_of(bits ^ REVERSING_BITS);
}

#define ONE_INSTRUCTION
INLINE Acc combine(Acc a, Acc b) {
  return max(a, b);
}

INLINE Bits finish(Acc acc, int count) {
  return from_key(acc) ^ REVERSING_BITS;
}
#endif

// For tensorop 0.3
