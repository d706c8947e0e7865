// More of NVIDIA's instructions, beside tensor_cores.cl or hopper.cl: what quantised products and attention
// need.

// Each digit of `picks` names one of the eight bytes.
INLINE uint pick_bytes(uint low, uint high, uint picks) {
  uint result;
  __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(picks));
  return result;
}

// The value of the work item whose lane differs from this one's in those bits.
INLINE uint from_partner(uint value, uint flipped_bits) {
  uint result;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
                   : "=r"(result)
                   : "r"(value), "r"(flipped_bits));
  return result;
}

INLINE float quick_exp2(float x) {
  float result;
  __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// Two values, rounded to the type that the tensor cores take.
INLINE uint packed_pair(float low, float high) {
  uint result;
#if BFLOAT
  __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
#else
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
#endif
  return result;
}

// (word & mask) | others, as one instruction although it has two constants.
INLINE uint masked_into(uint word, uint mask, uint others) {
  uint result;
  __asm__("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(word), "r"(mask), "r"(others));
  return result;
}

// a * b + c, on pairs of that type.
INLINE uint fma_pairs(uint a, uint b, uint c) {
  uint result;
#if BFLOAT
  __asm__("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
#else
  __asm__("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
#endif
  return result;
}

#define MMA_BYTES(types)                                                                  \
  __asm__ volatile("mma.sync.aligned.m16n8k32.row.col.s32." types                         \
                   ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                   : "+r"(x), "+r"(y), "+r"(z), "+r"(w)                                   \
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

// As mma_sync, for 16 x 32 times 32 x 8 bytes. The sums wrap.
INLINE uint4 mma_bytes(uint4 sums, uint4 a, bool a_signed, uint2 b, bool b_signed) {
  uint x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  if (a_signed && b_signed) MMA_BYTES("s8.s8");
  if (a_signed && !b_signed) MMA_BYTES("s8.u8");
  if (!a_signed && b_signed) MMA_BYTES("u8.s8");
  if (!a_signed && !b_signed) MMA_BYTES("u8.u8");
  return (uint4)(x, y, z, w);
}

// For tensorop 0.3
