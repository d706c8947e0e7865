// NVIDIA's instructions for f16, and for functions whose result is one.

// A pair is rounded several times as quickly as a single value.
INLINE uint f16_bits(float value) {
  uint bits;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(0.0f), "f"(value));
  return bits;
}

#define flushing_exp2 flushing_exp2
INLINE float flushing_exp2(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Rows of the table of formulas, on two elements in a word. Each gives the bits of its row, but for a NaN's.
#define ON_PAIRS(name, instruction)                               \
  INLINE uint name(uint a, uint b) {                              \
    __asm__(instruction ".f16x2 %0, %0, %1;" : "+r"(a) : "r"(b)); \
    return a;                                                     \
  }

ON_PAIRS(pair_add, "add.rn")
ON_PAIRS(pair_sub, "sub.rn")
ON_PAIRS(pair_mul, "mul.rn")
ON_PAIRS(pair_max, "max.NaN")
ON_PAIRS(pair_min, "min.NaN")
#define pair_relu(a) pair_max(a, 0)
#define pair_clip(a, least, most) pair_min(pair_max(a, least), most)

// For tensorop 0.3
