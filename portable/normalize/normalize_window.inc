// lrn in one launch. A work item takes RUN neighbouring places along the middle axis, a chunk wide, and holds all that
// their windows cover in registers.
//
// From the host:
//   RUN, WINDOW, BEFORE          as above; the taps of a window, and those before its own place
//   arg_tasks, arg_runs          work items in all; runs along the axis
//   arg_row_chunks               chunks from one place to the next

#include "normalize_values.inc"

#define REACH (RUN + WINDOW - 1)

INLINE void work(CONTEXT int group, int item) {
  int task = global_id();
  if (task >= arg_tasks) return;
  int run = over_row_chunks(task);
  int outer = over_runs(run);
  int first = (run - outer * arg_runs) * RUN;
  int start = (outer * arg_length - run) * arg_row_chunks + task;
  uint4 chunks[REACH];
  UNROLL for (int i = 0; i < REACH; ++i) {
    int place = first + i - BEFORE;
    chunks[i] = LOAD_OR(within(place, arg_length), input, start + place * arg_row_chunks,
                        start + clamp(place, 0, arg_length - 1) * arg_row_chunks, INPUT_CHUNK, NO_CHUNK);
  }
  UNROLL for (int i = 0; i < RUN; ++i) {
    int index = start + min(first + i, arg_length - 1) * arg_row_chunks;
    uint4 result = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Acc total = lift(element(chunks[i], lane, INPUT_BYTES), 0);
      UNROLL for (int tap = 1; tap < WINDOW; ++tap) total = combine(total, lift(element(chunks[i + tap], lane, INPUT_BYTES), 0));
      Real4 s = statistics_of(real_from_bits(finish(total, WINDOW)), WINDOW);
      Bits bits = normalized(PASS chunks[i + BEFORE], index * OUTPUT_LANES, lane, s);
#ifdef LIFTS_VALUES
      if (saw_subnormal(lane_watched(PASS NEW_WATCH, chunks[i + BEFORE], index * OUTPUT_LANES, lane, s)))
        bits = normalized_with_care(PASS index * OUTPUT_LANES, lane, s);
#endif
      result = with_element(result, lane, OUTPUT_BYTES, bits);
    }
    if (first + i < arg_length) store_chunk(PASS index, result);
  }
}

// For tensorop 0.3
