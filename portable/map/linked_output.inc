// In place of output.inc, for a kernel that stores each element of a dense output and reads none back. The host may
// link an element-wise formula to such a kernel, and each chunk then passes through that on its way out.
//
// From the host:
//   FORMULA                         defined if there is one
//   RESULT_CHUNK                    the size of a chunk of its results
//   PRODUCED_BYTES, PRODUCED_CHUNK  the kernel's own OUTPUT_BYTES and OUTPUT_CHUNK

#ifdef FORMULA
#include "map_chunk.inc"
// The stores take the formula's results, and the kernel goes on with the size of its own.
#undef OUTPUT_BYTES
#undef OUTPUT_CHUNK
#define OUTPUT_BYTES RESULT_BYTES
#define OUTPUT_CHUNK RESULT_CHUNK
#endif

#include "output.inc"

#ifdef FORMULA
#undef OUTPUT_BYTES
#undef OUTPUT_CHUNK
#define OUTPUT_BYTES PRODUCED_BYTES
#define OUTPUT_CHUNK PRODUCED_CHUNK

INLINE void store_linked_chunk(CONTEXT int index, uint4 chunk) {
  store_chunk(PASS index, linked_chunk(PASS fetch_operands(PASS index), index, chunk));
}

INLINE void store_linked_lanes(CONTEXT int index, uint4 chunk, int from, int to) {
  if (to > 0) store_lanes(PASS index, linked_chunk(PASS fetch_operands(PASS index), index, chunk), from, to);
}

#define store_chunk store_linked_chunk
#define store_lanes store_linked_lanes
#endif

// For tensorop 0.3
