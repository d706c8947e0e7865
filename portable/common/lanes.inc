// The elements of a chunk as pairs of words, which needs no 64-bit arithmetic.

#include "types.inc"

#ifndef NO_BITS
#define NO_BITS make_uint2(0u, 0u)

INLINE uint4 as_chunk(uint2 bits) {
  return make_uint4(bits.x, bits.y, 0u, 0u);
}

INLINE uint2 lane_of(uint4 chunk, int lane, int type) {
  if (BYTES_OF(type) == 8) return lane == 0 ? chunk.xy : chunk.zw;
  return make_uint2(to_uint(element(chunk, lane, BYTES_OF(type))), 0u);
}

// The lane must have been zero.
INLINE uint4 with_lane(uint4 chunk, int lane, int type, uint2 bits) {
  if (BYTES_OF(type) < 8) return with_element(chunk, lane, BYTES_OF(type), to_bits(bits.x));
  return lane == 0 ? as_chunk(bits) | chunk : make_uint4(chunk.x, chunk.y, bits.x, bits.y);
}
#endif

// For tensorop 0.3
