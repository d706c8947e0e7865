// NVIDIA's GPUs round a pair to f16 several times as quickly as a single value.

INLINE uint f16_bits(float value) {
  uint bits;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(0.0f), "f"(value));
  return bits;
}

// For tensorop 0.3

// For tensorop 0.3
