// Stands in for cl/nvidia/warp_operations.cl, after tensor_cores.cl beside this.

#define quick_exp2 exp2

INLINE uint pick_bytes(uint low, uint high, uint picks) {
  return as_uint(
      shuffle2(as_uchar4(low), as_uchar4(high), convert_uchar4((uint4)(picks) >> (uint4)(0, 4, 8, 12) & 7)));
}

EMULATED uint from_partner(uint value, uint flipped_bits) {
  offer(value, 0);
  return OFFERED(LANE ^ flipped_bits)->x;
}

INLINE uint packed_pair(float low, float high) {
  return BFLOAT ? bf16_bits(low) | bf16_bits(high) << 16 : f16_bits(low) | f16_bits(high) << 16;
}

#define masked_into(word, mask, others) ((word) & (mask) | (others))

INLINE uint fma_pairs(uint a, uint b, uint c) {
  const float4 sums = fma(values_in((uint2)(a)), values_in((uint2)(b)), values_in((uint2)(c)));
  return packed_pair(sums.x, sums.y);
}

INLINE int8 bytes_in(uint2 words, bool has_sign) {
  return has_sign ? convert_int8(as_char8(words)) : convert_int8(as_uchar8(words));
}

EMULATED uint4 mma_bytes(uint4 sums, uint4 a, bool a_signed, uint2 b, bool b_signed) {
  offer(a, b.xyxy);
  uint added[4] = {0};
  for (int i = 0; i < 16; ++i) {
    const int8 terms = bytes_in(of_a(i / 4, i % 4), a_signed) * bytes_in(of_b(i / 4, i % 4), b_signed);
    const int4 fewer = terms.lo + terms.hi;
    added[i / 4] += fewer.x + fewer.y + fewer.z + fewer.w;
  }
  return sums + vload4(0, added);
}

// For tensorop 0.3
