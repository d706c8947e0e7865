// What every kernel has, and both language layers build on.
//
// A chunk is 1, 2, 4, 8 or 16 aligned bytes, held at the start of a uint4. Its lanes are the elements in it.
// Sizes and lanes are constants at nearly every call, so the branches on them cost nothing.

// For a definition that is 0 or 1.
#define ON(flag) ((flag) != 0)

#define make_uint2(a, b) (MAKE(uint2)((a), (b)))
#define make_uint4(a, b, c, d) (MAKE(uint4)((a), (b), (c), (d)))
#define make_int2(a, b) (MAKE(int2)((a), (b)))
#define make_int4(a, b, c, d) (MAKE(int4)((a), (b), (c), (d)))
#define make_float2(a, b) (MAKE(float2)((a), (b)))
#define make_float4(a, b, c, d) (MAKE(float4)((a), (b), (c), (d)))
#define make_real4(a, b, c, d) (MAKE(Real4)((a), (b), (c), (d)))
#define word_chunk(word) make_uint4(word, 0u, 0u, 0u)
#define NO_CHUNK word_chunk(0u)

// 2^64, which lifts any subnormal to a normal number.
#define LIFT as_float(0x5f800000u)
#define OVER_LIFT as_float(0x1f800000u)

// What LaunchBuilder::element_argument passed.
#define GIVEN(low, high) make_uint2(to_uint(low), to_uint(high))

// As a loop's start, it keeps the loop from being unrolled where NO_UNROLL alone does not.
#define OPAQUE_ZERO to_int(opaque(0u))

// Log2 of the number of elements in 16 bytes.
#define LANE_SHIFT(bytes) ((bytes) == 1 ? 4 : (bytes) == 2 ? 3 : (bytes) == 4 ? 2 : 1)

INLINE bool within(int position, int extent) {
  return to_uint(position) < to_uint(extent);
}

// For what is never negative: division by a constant is cheaper without a sign.
INLINE int divide_by_constant(int n, int divisor) {
  return to_int(to_uint(n) / to_uint(divisor));
}

INLINE int modulo_constant(int n, int divisor) {
  return to_int(to_uint(n) % to_uint(divisor));
}

INLINE uint word_of(uint4 chunk, int word) {
  return word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w;
}

// Where an element of up to four bytes lies among words.
INLINE int word_at(int index, int bytes) {
  return index >> (bytes == 1 ? 2 : bytes == 2 ? 1 : 0);
}

INLINE int bit_in_word(int index, int bytes) {
  return bytes == 1 ? (index & 3) * 8 : bytes == 2 ? (index & 1) * 16 : 0;
}

INLINE uint low_bytes(int bytes) {
  return bytes == 1 ? 0xffu : bytes == 2 ? 0xffffu : 0xffffffffu;
}

INLINE uint narrow_element(uint4 chunk, int lane, int bytes) {
  return (word_of(chunk, word_at(lane, bytes)) >> bit_in_word(lane, bytes)) & low_bytes(bytes);
}

// To nearest even.
INLINE uint f16_bits_in_integers(float value) {
  uint bits = as_uint(value);
  uint size = bits & 0x7fffffffu;
  uint normal = min((size - 0x38000000u + 0xfffu + ((size >> 13) & 1u)) >> 13, 0x7c00u);
  uint subnormal = to_uint(rint(as_float(min(size, 0x38800000u)) * 16777216.0f));
  return ((bits >> 16) & 0x8000u) | (size > 0x7f800000u ? 0x7e00u : size < 0x38800000u ? subnormal : normal);
}

INLINE uint bf16_bits(float value) {
  uint bits = as_uint(value);
  return is_nan(value) ? (bits >> 16) | 0x40u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}

// Undoes LIFT, even where the result is subnormal.
INLINE float lowered(float x) {
  uint size = as_uint(x) & 0x7fffffffu;
  uint subnormal = to_uint(rint(as_float(min(size, 0x20800000u)) * as_float(0x6a000000u)));
  return as_float(size < 0x20800000u ? subnormal | (as_uint(x) ^ size) : as_uint(x * OVER_LIFT));
}

// top / bottom to 24 bits, correctly rounded, where `bottom` has 24 bits and the quotient is from 1 to 2. The remainder of
// an estimate is small, so that integers hold it exactly although their products wrap.
INLINE int quotient_digits(int top, int bottom) {
  float reciprocal = 1.0f / to_float(bottom);
  int digits = to_int(to_float(top) * reciprocal * 8388608.0f);
  int rest = to_int((to_uint(top) << 23) - to_uint(digits) * to_uint(bottom));
  int correction = to_int(rint(to_float(rest) * reciprocal));
  rest -= correction * bottom;
  return digits + correction + to_int(2 * rest > bottom) - to_int(2 * rest < -bottom);
}

// The first twelve bits. Two such numbers have an exact product, even with no fused multiply.
INLINE float head(float x) {
  return as_float(as_uint(x) & 0xfffff000u);
}

// What rounding takes from a + b, by Knuth's two-sum.
INLINE Real error_of_sum(Real a, Real b) {
  Real sum = exactly(a + b);
  Real of_b = exactly(sum - a);
  Real error = exactly(exactly(a - exactly(sum - of_b)) + exactly(b - of_b));
  return isfinite(error) ? error : 0.0f;
}

// For tensorop 0.3
