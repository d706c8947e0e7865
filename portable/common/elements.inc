// Elements of any type, without 64-bit arithmetic. An element is a uint2: its bits as stored, zero-extended,
// with the low word in x. A type is a constant, so the branches on it cost nothing.

FUSE_ONLY_ON_REQUEST

#include "lanes.inc"

#define TOP_BIT 0x80000000u
#define ALL_ONES 0xffffffffu

#define ELEMENT(words, type, index) (LOAD(words, index, BYTES_OF(type))).xy
#define SET_ELEMENT(words, type, index, bits) STORE(words, index, BYTES_OF(type), as_chunk(bits))
#define REAL_AT(words, type, index) real_of(ELEMENT(words, type, index), type)
// An i32, or an i64 that fits one.
#define INDEX_AT(words, type, index) to_int(words[(index) * (BYTES_OF(type) / 4)])

// Integers.

// Also extends the sign.
INLINE uint2 from_int(int value) {
  return make_uint2(to_uint(value), to_uint(value >> 31));
}

INLINE uint2 wrapped(uint2 words, int type) {
  if (BYTES_OF(type) == 8) return words;
  return make_uint2(words.x & (ALL_ONES >> ((32 - 8 * BYTES_OF(type)) & 31)), 0u);
}

INLINE bool same_words(uint2 a, uint2 b) {
  return ((a.x ^ b.x) | (a.y ^ b.y)) == 0u;
}

INLINE bool words_below(uint2 a, uint2 b) {
  return a.y == b.y ? a.x < b.x : a.y < b.y;
}

INLINE uint2 add_words(uint2 a, uint2 b) {
  uint low = a.x + b.x;
  return make_uint2(low, a.y + b.y + (((a.x & b.x) | ((a.x | b.x) & ~low)) >> 31));
}

INLINE uint2 multiply_words(uint2 a, uint2 b) {
  return make_uint2(a.x * b.x, high_product(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// An index that may count from the end of its axis.
INLINE int from_start(int index, int extent) {
  return index < 0 ? index + extent : index;
}

// Order. A key is a uint2 whose order as an unsigned number is that of the elements; for a type narrower than
// 64 bits, it is all at the top of y.

INLINE uint2 at_top(uint2 bits, int type) {
  return BYTES_OF(type) == 8 ? bits : make_uint2(0u, bits.x << ((32 - 8 * BYTES_OF(type)) & 31));
}

INLINE uint2 from_top(uint2 top, int type) {
  return BYTES_OF(type) == 8 ? top : make_uint2(top.y >> ((32 - 8 * BYTES_OF(type)) & 31), 0u);
}

INLINE bool is_nan_element(uint2 bits, int type) {
  uint2 top = at_top(bits, type);
  return IS_FLOAT(type) && words_below(make_uint2(0u, INFINITE(type)), make_uint2(top.x, top.y & ~TOP_BIT));
}

INLINE bool is_zero_element(uint2 bits, int type) {
  uint2 top = at_top(bits, type);
  return (top.x | (IS_FLOAT(type) ? top.y & ~TOP_BIT : top.y)) == 0u;
}

INLINE uint2 flipped(uint2 top, uint flips, int type) {
  return make_uint2(BYTES_OF(type) == 8 ? top.x ^ flips : 0u, top.y ^ flips);
}

// Each pattern of bits has its own: -0 is below +0, and a NaN is beyond the infinity of its sign.
INLINE uint2 exact_key(uint2 bits, int type) {
  uint2 top = at_top(bits, type);
  if (IS_FLOAT(type) && top.y >= TOP_BIT) return flipped(top, ALL_ONES, type);
  return make_uint2(top.x, IS_FLOAT(type) || IS_SIGNED(type) ? top.y ^ TOP_BIT : top.y);
}

INLINE uint2 from_exact_key(uint2 key, int type) {
  if (IS_FLOAT(type) && key.y < TOP_BIT) return from_top(flipped(key, ALL_ONES, type), type);
  return from_top(make_uint2(key.x, IS_FLOAT(type) || IS_SIGNED(type) ? key.y ^ TOP_BIT : key.y), type);
}

// The zeros are equal, and so are all NaNs, which are the largest.
INLINE uint2 sort_key(uint2 bits, int type) {
  if (is_nan_element(bits, type)) return flipped(NO_BITS, ALL_ONES, type);
  return exact_key(IS_FLOAT(type) && is_zero_element(bits, type) ? NO_BITS : bits, type);
}

// The greater of two, or the lesser, bit for bit. A NaN wins, and +0 is above -0.
INLINE uint2 extreme_of(uint2 a, uint2 b, bool greater, int type) {
  if (is_nan_element(a, type)) return a;
  return is_nan_element(b, type) || words_below(exact_key(a, type), exact_key(b, type)) == greater ? b : a;
}

// Floats. An integer must have at most 16 bits.

INLINE Real real_of(uint2 bits, int type) {
  if (type == REAL) return real_from_words(bits);
  if (type == F32) return to_real(as_float(bits.x));
  if (type == F16) return to_real(f16_value(bits.x));
  if (type == BF16) return to_real(as_float(bits.x << 16));
  int unused = (32 - 8 * BYTES_OF(type)) & 31;
  return to_real(IS_SIGNED(type) ? to_int(bits.x << unused) >> unused : to_int(bits.x));
}

// To an integer, it truncates and saturates.
INLINE uint2 element_of(Real value, int type) {
  if (type == REAL) return words_from_real(value);
  if (type == F32) return make_uint2(as_uint(to_float(value)), 0u);
  if (type == F16) return make_uint2(f16_bits(to_float(value)), 0u);
  if (type == BF16) return make_uint2(bf16_bits(to_float(value)), 0u);
  int most = (1 << ((8 * BYTES_OF(type) - (IS_SIGNED(type) ? 1 : 0)) & 31)) - 1;
  return wrapped(from_int(clamp(to_int(value), IS_SIGNED(type) ? -most - 1 : 0, most)), type);
}

// Correctly rounded, which neither language promises in f32, where operands and result are normal numbers.
INLINE float divided_f32(float a, float b) {
  int top = to_int((as_uint(a) & 0x7fffffu) | 0x800000u);
  int bottom = to_int((as_uint(b) & 0x7fffffu) | 0x800000u);
  int top_exponent = to_int(as_uint(a) >> 23) & 255;
  int bottom_exponent = to_int(as_uint(b) >> 23) & 255;
  int exponent = top_exponent - bottom_exponent + (top < bottom ? 126 : 127);
  if (!within(top_exponent - 1, 254) || !within(bottom_exponent - 1, 254) || !within(exponent - 1, 254))
    return a / b;
  if (top < bottom) top *= 2;
  uint whole = to_uint(quotient_digits(top, bottom));
  return as_float(((to_uint(exponent - 1) << 23) + whole) | ((as_uint(a) ^ as_uint(b)) & TOP_BIT));
}

INLINE Real divided(Real a, Real b) {
  return REAL == F64 ? a / b : to_real(divided_f32(to_float(a), to_float(b)));
}

// For tensorop 0.3
