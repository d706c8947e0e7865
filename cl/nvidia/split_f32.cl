// Splits an f32 into three bf16 whose sum is exactly it, so that the tensor cores can multiply it. An
// infinity, a NaN, or a value at either end of the range has no such parts, and the sums that it is in are
// taken another way.

// Two values rounded to 16 bits, the first in the low half.
INLINE uint rounded_pair(float first, float second, bool bfloat) {
  uint pair;
  if (bfloat) __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  if (!bfloat) __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  return pair;
}

// The low halves of two words, or the high ones, the first's in the low half.
INLINE uint halves(uint first, uint second, bool high) {
  uint pair;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(pair) : "r"(first), "r"(second), "r"(high ? 0x7632 : 0x5410));
  return pair;
}

typedef struct {
  uint parts[3];  // Of both elements, the largest first.
  uint2 rests;    // What two parts leave of each, as f32.
} SplitPair;

INLINE SplitPair split_pair(uint first, uint second) {
  SplitPair pair;
  float2 rest = as_float2((uint2)(first, second));
  UNROLL for (int i = 0; i < 2; ++i) {
    pair.parts[i] = rounded_pair(rest.x, rest.y, true);
    rest -= as_float2((uint2)(pair.parts[i] << 16, pair.parts[i] & 0xffff0000u));
  }
  pair.rests = as_uint2(rest);
  pair.parts[2] = halves(pair.rests.x, pair.rests.y, true);
  return pair;
}

// Whether a rest is more than a bf16 holds. That includes this device's NaN, which overflow leads to too.
INLINE bool is_inexact(uint rest) {
  return (rest & 0xffff) != 0;
}

// Parts that are stored keep such an element: its two halves, and then a NaN.
INLINE uint stored_part(SplitPair pair, int part, uint first, uint second) {
  const uint kept = part == 2 ? ~0u : halves(first, second, part == 0);
  const uint mask = (is_inexact(pair.rests.x) ? 0xffffu : 0) | (is_inexact(pair.rests.y) ? 0xffff0000u : 0);
  return (kept & mask) | (pair.parts[part] & ~mask);
}

INLINE float from_stored_parts(uint high, uint middle, uint low) {
  if (low == 0xffff) return as_float(high << 16 | middle);
  return as_float(high << 16) + (as_float(middle << 16) + as_float(low << 16));
}

// For tensorop 0.3
