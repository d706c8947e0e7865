// Fills an output from an index kernel, which includes this file last. A work item writes one chunk a turn.
//
// The kernel defines element_at(index). Or it defines MAKES_CHUNKS and chunk_at(first), whose lanes may pass the
// output's end. Where the length depends on the data, it defines LIVE_ELEMENTS, and the rest is not written.
//
// From the host:
//   RESULT_TYPE, CHUNK, LANES  the output's type; the bytes and the elements of a chunk
//   TURNS                      of a group, on consecutive stretches
//   arg_chunks, arg_elements   how many this launch writes
//   arg_first                  the first of them in the whole output, of which a shard has a part

INLINE void write_chunk(CONTEXT int chunk) {
  if (chunk >= arg_chunks) return;
  int first = chunk * LANES;
#if defined(LIVE_ELEMENTS)
  int left = min(arg_elements, LIVE_ELEMENTS - arg_first) - first;
  if (left <= 0) return;
#else
  int left = arg_elements - first;
#endif
#if defined(MAKES_CHUNKS)
  uint4 made = chunk_at(PASS arg_first + first);
#else
  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    made = with_lane(made, lane, RESULT_TYPE, element_at(PASS arg_first + first + min(lane, left - 1)));
  }
#endif
  if (LANES == 1 || left >= LANES) {
    STORE(result, chunk, CHUNK, made);
    return;
  }
  UNROLL for (int lane = 0; lane < LANES - 1; ++lane) {
    if (lane < left) SET_ELEMENT(result, RESULT_TYPE, first + lane, lane_of(made, lane, RESULT_TYPE));
  }
}

INLINE void work(CONTEXT int group, int item) {
  for (int turn = 0; turn < TURNS; ++turn) write_chunk(PASS (group * TURNS + turn) * GROUP_SIZE + item);
}

// For tensorop 0.3
