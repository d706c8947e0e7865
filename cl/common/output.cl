// OpenCL's stores to the buffer `output`, of whole chunks and of parts of them.
//
// From the host:
//   OUTPUT_BYTES, OUTPUT_CHUNK  the size of an element, and of one store

#define OUTPUT_LANES (OUTPUT_CHUNK / OUTPUT_BYTES)

INLINE void store_chunk(CONTEXT int index, uint4 chunk) {
  store_bytes(output, index, OUTPUT_CHUNK, chunk);
}

// A lane of any size, as a chunk of its own.
INLINE uint4 lane_as_chunk(uint4 chunk, int lane, int bytes) {
  return bytes >= 8 ? (lane == 0 ? chunk : chunk.zwzw) : word_chunk(narrow_element(chunk, lane, bytes));
}

// Stores the lanes from `from` up to `to`, which may lie beyond the chunk, and leaves the others as they are.
INLINE void store_lanes(CONTEXT int index, uint4 chunk, int from, int to) {
  if (from <= 0 && to >= OUTPUT_LANES) {
    store_chunk(PASS index, chunk);
    return;
  }
  UNROLL for (int lane = 0; OUTPUT_LANES > 1 && lane < OUTPUT_LANES; ++lane) {
    if (lane >= from && lane < to)
      store_bytes(output, index * OUTPUT_LANES + lane, OUTPUT_BYTES,
                  lane_as_chunk(chunk, lane, OUTPUT_BYTES));
  }
}

// The same for a vector of 16 bytes where that is common, in few stores: each costs as much as a whole
// sector.
INLINE void store_lanes_often(CONTEXT int index, uint4 vector, int from, int to) {
  if (from <= 0 && to >= OUTPUT_LANES) {
    store_chunk(PASS index, vector);
    return;
  }
  from = max(from, 0) * OUTPUT_BYTES;
  to = min(to, OUTPUT_LANES) * OUTPUT_BYTES;
  UNROLL for (int shift = 0; 8 >> shift >= OUTPUT_BYTES; ++shift) {
    const int size = 8 >> shift;
    UNROLL for (int at = 0; at < 16; at += size) {
      const int larger = at / (2 * size) * 2 * size;
      const bool stored = size < 8 && from <= larger && to >= larger + 2 * size;
      if (stored || from > at || to < at + size) continue;
      store_bytes(output, index * (16 / size) + at / size, size, lane_as_chunk(vector, at / size, size));
    }
  }
}

// A GPU's cache holds sectors of 32 bytes. Writing part of one that it does not hold is several times as slow
// as reading it first. `boundary` is where the stores will begin or end.
INLINE void fetch_sector(CONTEXT int element_index, int boundary) {
  if (boundary * (uint)OUTPUT_BYTES % 32 == 0) return;
  if (OUTPUT_BYTES == 1) (void)((volatile global const uchar*)output)[element_index];
  if (OUTPUT_BYTES == 2) (void)((volatile global const ushort*)output)[element_index];
  if (OUTPUT_BYTES == 4) (void)((volatile global const uint*)output)[element_index];
}

// For tensorop 0.3
