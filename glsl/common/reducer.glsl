// How elements become one, in pools and reductions.
//
// From the host:
//   Acc, Real                    the accumulator's type; the float type that is computed in
//   LIFT(bits, position)         an element as an Acc
//   IDENTITY, NEUTRAL            the Acc of no elements; in pools, bits that give it too, at NOWHERE
//   COMBINE(a, b)                commutative, and associative but for rounding
//   FINISH(acc, count)           the bits of the result
//   POSITION(acc)                where the result was found
//   PLAIN_SUMS                   defined if an element of 0 changes no total, and may stand in for a missing one
//   INDICES, RESULT_IS_POSITION  defined if positions are a second output; if they are the only one

#define NOWHERE 0x7fffffff

// Orders floats as unsigned integers, from -inf at 0 to the NaNs of both signs at the top, so that a
// maximum keeps every bit. The float fills the top of the word; `lowest` is -inf's word, inverted.
uint float_key(uint bits, uint lowest) {
  return (bits ^ (uint(int(bits) >> 31) | 0x80000000u)) - lowest;
}

uint key_float(uint key, uint lowest) {
  uint flipped = key + lowest;
  return flipped ^ (uint(int(~flipped) >> 31) | 0x80000000u);
}

// As float_key, but all NaNs are equal, and so are the zeros.
uint float_rank(uint bits, uint infinity) {
  uint size = bits & 0x7fffffffu;
  return size > infinity ? 0xffffffffu : bits == size ? 0x80000000u + size : 0x80000000u - size;
}

// The mean of bytes, rounded half away from zero, from their sum modulo 2^32 and an estimate of it.
int rounded_mean(uint wrapped_sum, float estimate, int count) {
  int below = int(floor(estimate / float(count)));
  int excess = int(wrapped_sum - uint(below) * uint(count) - uint(count >> 1));
  bool tie = excess == 0 && (count & 1) == 0;
  return below + (excess > 0 || (tie && below >= 0) ? 1 : 0);
}

// Truncates. The sign is hidden from the compiler, since NVIDIA's gets -(-a / b) of unsigned integers wrong.
uint signed_quotient(uint dividend, uint divisor) {
  uint negative = uint(int(dividend) >> 31) ^ unknown_zero;
  return ((((dividend ^ negative) - negative) / divisor) ^ negative) - negative;
}

#include "statistics.glsl"
#include "word_pairs.glsl"

Acc lift(Bits bits, int position) {
  return LIFT(bits, position);
}

Acc combine(Acc a, Acc b) {
  return COMBINE(a, b);
}

Bits finish(Acc acc, int count) {
  return FINISH(acc, count);
}

Acc identity() {
  return IDENTITY;
}

#ifdef INDICES
layout(std430, binding = 2) writeonly restrict buffer Indices {
  uvec2 indices[];
};
#define STORE_INDEX(index, position) indices[index] = uvec2(position, 0u)
#else
#define STORE_INDEX(index, position)
#endif

// For tensorop 0.3
