// A work item owns one chunk of the output, and applies its block's updates in their order, from the lists of
// scatter_lists. So there is no atomic, and each element is written once.
//
// Where a launch may apply only arg_span of them, later launches go on with the few blocks that have more. Such
// a block's list holds a multiple of arg_span, so those launches have a work item for each multiple.
//
// From the host:
//   LANES, BATCH            elements in a chunk; updates that are loaded together
//   CARRY                   1 if elements pass from launch to launch in f32, after the end of the lists
//   arg_tasks, arg_chunks   chunks in the launch, and in a block
//   arg_blocks, arg_total   blocks, and updates
//   arg_span, arg_done      the most to apply to a block now, and how many were applied before

#include "elements.inc"
#include "reductions.inc"

#define CHUNK (LANES * BYTES_OF(DATA_TYPE))

INLINE int list_start(CONTEXT int block) {
  return clamp(to_int(lists[block]), 0, arg_total);
}

INLINE int block_listing(CONTEXT int position) {
  int low = 0;
  int high = arg_blocks - 1;
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    bool before = list_start(PASS middle + 1) <= position;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
}

INLINE void work(CONTEXT int group, int item) {
  int task = group * GROUP_SIZE + item;
  if (task >= arg_tasks) return;
  int owner = over_chunks(task);
  int column = task - owner * arg_chunks;
  int block = arg_done == 0 ? owner : block_listing(PASS owner * arg_span);
  int start = list_start(PASS block);
  int end = list_start(PASS block + 1);
  if (arg_done > 0 && (owner * arg_span - arg_span >= start || end - start <= arg_done)) return;
  int next = REDUCTION == REPLACE ? max(start, end - 1) : start + arg_done;
  bool goes_on = end - next > arg_span;
  end = next + min(end - next, arg_span);

  int at = block * arg_chunks + column;
  uint4 chunk = NO_CHUNK;
  if (arg_done > 0) chunk = LOAD(result, at, CHUNK);
  if (arg_done == 0 && (REDUCTION != REPLACE || next >= end)) chunk = LOAD(data, at, CHUNK);
  uint2 held[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) held[lane] = held_form(lane_of(chunk, lane, DATA_TYPE));
  int carried = CARRY == 0 ? 0 : arg_blocks + 1 + arg_total + ((start + arg_span - 1) / arg_span * arg_chunks + column) * LANES;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    if (CARRY != 0 && arg_done > 0) held[lane].x = lists[carried + lane];
  }
  bool changes = next < end;
  for (; next < end; next += BATCH) {
    uint4 loaded[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int number = clamp(to_int(lists[arg_blocks + 1 + min(next + i, end - 1)]), 0, arg_total - 1);
      int source = number * arg_chunks + column;
      loaded[i] = LOAD(updates, source, CHUNK);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        uint2 bits = updated(held[lane], lane_of(loaded[i], lane, DATA_TYPE));
        held[lane] = next + i < end ? bits : held[lane];
      }
    }
  }
  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    made = with_lane(made, lane, DATA_TYPE, stored_form(held[lane]));
#if CARRY != 0
    if (goes_on) lists[carried + lane] = held[lane].x;
#endif
  }
  // What has no update keeps its bits, even a NaN's.
  if (changes) chunk = made;
  STORE(result, at, CHUNK, chunk);
}

// For tensorop 0.3
