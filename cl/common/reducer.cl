// How elements become one, in pools and reductions.
//
// From the host:
//   Acc, Real                    the accumulator's type; the float type that is computed in
//   LIFT(bits, position)         an element as an Acc
//   IDENTITY, NEUTRAL            the Acc of no elements; in pools, bits that give it too, at NOWHERE
//   COMBINE(a, b)                commutative, and associative but for rounding
//   FINISH(acc, count)           the bits of the result
//   POSITION(acc)                where the result was found
//   PLAIN_SUMS                   defined if an element of 0 changes no total, and may stand in for a missing
//   one INDICES, RESULT_IS_POSITION  defined if positions are a second output; if they are the only one

#define NOWHERE 0x7fffffff

// Orders floats as unsigned integers, from -inf at 0 to the NaNs of both signs at the top, so that a
// maximum keeps every bit. The float fills the top of the word; `lowest` is -inf's word, inverted.
INLINE uint float_key(uint bits, uint lowest) {
  return (bits ^ ((uint)((int)bits >> 31) | 0x80000000u)) - lowest;
}

INLINE uint key_float(uint key, uint lowest) {
  const uint flipped = key + lowest;
  return flipped ^ ((uint)((int)~flipped >> 31) | 0x80000000u);
}

// As float_key, but all NaNs are equal, and so are the zeros.
INLINE uint float_rank(uint bits, uint infinity) {
  const uint size = bits & 0x7fffffffu;
  return size > infinity ? 0xffffffffu : bits == size ? 0x80000000u + size : 0x80000000u - size;
}

#ifdef WIDE_BITS
#define SIGN_64 0x8000000000000000ul
#define LOWEST_64 0x000ffffffffffffful

INLINE ulong double_key(ulong bits) {
  return (bits ^ ((ulong)((long)bits >> 63) | SIGN_64)) - LOWEST_64;
}

INLINE ulong key_double(ulong key) {
  const ulong flipped = key + LOWEST_64;
  return flipped ^ ((ulong)((long)~flipped >> 63) | SIGN_64);
}

INLINE ulong double_rank(ulong bits) {
  const ulong size = bits & ~SIGN_64;
  return size > 0x7ff0000000000000ul ? ULONG_MAX : bits == size ? SIGN_64 + size : SIGN_64 - size;
}
#endif

// The mean of bytes, rounded half away from zero, from their sum modulo 2^32 and an estimate of it.
INLINE int rounded_mean(uint wrapped_sum, float estimate, int count) {
  const int below = (int)floor(estimate / (float)count);
  const int excess = (int)(wrapped_sum - (uint)below * (uint)count - (uint)(count / 2));
  const bool tie = excess == 0 && count % 2 == 0;
  return below + (excess > 0 || (tie && below >= 0) ? 1 : 0);
}

// Truncates.
INLINE Bits signed_quotient(Bits dividend, Bits divisor) {
  const Bits sign = 0 - (dividend >> (8 * sizeof(Bits) - 1));
  return ((((dividend ^ sign) - sign) / divisor) ^ sign) - sign;
}

#include "statistics.cl"

INLINE Acc lift(Bits bits, int position) {
  return LIFT(bits, position);
}

INLINE Acc combine(Acc a, Acc b) {
  return COMBINE(a, b);
}

INLINE Bits finish(Acc acc, int count) {
  return FINISH(acc, count);
}

INLINE Acc identity(void) {
  return IDENTITY;
}

#ifdef INDICES
#define INDICES_PARAMETER global uint2 *restrict indices,
#define STORE_INDEX(index, position) indices[index] = (uint2)((position), 0)
#else
#define INDICES_PARAMETER
#define STORE_INDEX(index, position)
#endif

// For tensorop 0.3
