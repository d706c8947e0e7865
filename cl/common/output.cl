// Stores to a kernel's output, in aligned chunks.
//
// From the host:
//   OUTPUT_BYTES               the size of an element
//   OUTPUT_CHUNK, OUTPUT_UNIT  the bytes of one store, and their type

#define OUTPUT_LANES (OUTPUT_CHUNK / OUTPUT_BYTES)

INLINE void store_sized(global void* output, int index, uint4 chunk, int bytes) {
  if (bytes == 16) ((global uint4*)output)[index] = chunk;
  if (bytes == 8) ((global uint2*)output)[index] = chunk.xy;
  if (bytes == 4) ((global uint*)output)[index] = chunk.x;
  if (bytes == 2) ((global ushort*)output)[index] = chunk.x;
  if (bytes == 1) ((global uchar*)output)[index] = chunk.x;
}

INLINE void store_chunk(global void* output, int index, uint4 chunk) {
  store_sized(output, index, chunk, OUTPUT_CHUNK);
}

// Stores the lanes from `from` up to `to`, which may lie beyond the chunk, and leaves the others as they are.
INLINE void store_lanes(global void* output, int index, uint4 chunk, int from, int to) {
  if (from <= 0 && to >= OUTPUT_LANES) {
    store_chunk(output, index, chunk);
    return;
  }
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    const uint4 single = with_element((uint4)(0), 0, OUTPUT_BYTES, element(chunk, lane, OUTPUT_BYTES));
    if (lane >= from && lane < to) store_sized(output, index * OUTPUT_LANES + lane, single, OUTPUT_BYTES);
  }
}

// For tensorop 0.3
