// Fills an output from an index kernel, which includes this file last. A work item writes one chunk a turn.
//
// The kernel defines element_at(index). Or it defines MAKES_CHUNKS and chunk_at(first), whose lanes may pass the
// output's end. Where the length depends on the data, it defines LIVE_ELEMENTS, and the rest is not written.
//
// One that interpolates defines weighted_sum(index, gain), with each weight times `gain`, and INTERPOLATES. A sum
// that is not finite is then taken again, as overshoot.inc says.
//
// From the host:
//   RESULT_TYPE, CHUNK, LANES  the output's type; the bytes and the elements of a chunk
//   TURNS                      of a group, on consecutive stretches
//   arg_chunks, arg_elements   how many this launch writes
//   arg_first                  the first of them in the whole output, of which a shard has a part

#if defined(INTERPOLATES)
#include "overshoot.inc"

INLINE uint2 element_at(CONTEXT int index) {
  return element_of(weighted_sum(PASS index, to_real(1)), RESULT_TYPE);
}

INLINE uint2 without_overflow(CONTEXT uint2 bits, int index) {
  if (isfinite(real_of(bits, RESULT_TYPE))) return bits;
  return element_of(grown_back(weighted_sum(PASS index, exactly(1.0f / OVERSHOOT))), RESULT_TYPE);
}

#define MAY_OVERFLOW (IS_FLOAT(RESULT_TYPE) && RESULT_TYPE != F16)
#else
#define MAY_OVERFLOW 0
#endif

// Returns what it wrote.
INLINE uint4 write_chunk(CONTEXT int chunk, bool mends) {
  if (chunk >= arg_chunks) return NO_CHUNK;
  int first = chunk * LANES;
#if defined(LIVE_ELEMENTS)
  int left = min(arg_elements, LIVE_ELEMENTS - arg_first) - first;
  if (left <= 0) return NO_CHUNK;
#else
  int left = arg_elements - first;
#endif
#if defined(MAKES_CHUNKS)
  uint4 made = chunk_at(PASS arg_first + first);
#else
  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    int index = arg_first + first + min(lane, left - 1);
    uint2 bits = element_at(PASS index);
#if MAY_OVERFLOW
    if (mends) bits = without_overflow(PASS bits, index);
#endif
    made = with_lane(made, lane, RESULT_TYPE, bits);
  }
#endif
  if (LANES == 1 || left >= LANES) {
    STORE(result, chunk, CHUNK, made);
    return made;
  }
  UNROLL for (int lane = 0; lane < LANES - 1; ++lane) {
    if (lane < left) SET_ELEMENT(result, RESULT_TYPE, first + lane, lane_of(made, lane, RESULT_TYPE));
  }
  return made;
}

INLINE void work(CONTEXT int group, int item) {
  Real whole = 0.0f;
  for (int turn = 0; turn < TURNS; ++turn) {
    uint4 made = write_chunk(PASS (group * TURNS + turn) * GROUP_SIZE + item, false);
#if MAY_OVERFLOW
    UNROLL for (int lane = 0; lane < LANES; ++lane) whole += real_of(lane_of(made, lane, RESULT_TYPE), RESULT_TYPE);
#endif
  }
#if MAY_OVERFLOW
  // After all turns, since a branch in each would keep their loads from overlapping.
  if (isfinite(whole)) return;
  NO_UNROLL for (int turn = OPAQUE_ZERO; turn < TURNS; ++turn) write_chunk(PASS (group * TURNS + turn) * GROUP_SIZE + item, true);
#endif
}

// For tensorop 0.3
