// Prefix sums along the middle axis of [outer, length, inner]. A work item walks one part of that axis, a
// chunk at a time. With several parts, one launch sums each, and another starts each from the sum of those
// before it.
//
// From the host:
//   EXCLUSIVE, REVERSE              1 to leave out an element's own value; 1 to run from the end
//   ALONG                           1 if there is no inner axis, and a chunk lies along the scanned one
//   TOTALS, CARRY                   1 to store only each part's sum; 1 to start from `carries`
//   MERGE                           1 if it scans accumulators, from `earlier` to `totals`
//   arg_tasks, arg_row_chunks       work items; chunks in the inner axis
//   arg_length, arg_parts, arg_part_length  steps along the axis, its parts, and steps in each

#include "reducer.inc"

#if MERGE
#define SUMS 1
#else
#include "input.inc"
#define SUMS (ON(ALONG) ? 1 : INPUT_LANES)
#endif
#if !MERGE && !TOTALS
#include "output.inc"
#endif

INLINE void work(CONTEXT int group, int item) {
  int task = global_id();
  if (task >= arg_tasks) return;
  int part = over_row_chunks(task);
  int outer = over_parts(part);
  int skipped = (part - outer * arg_parts) * arg_part_length;
  int steps = min(arg_part_length, arg_length - skipped);
  int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;

  Acc sums[SUMS];
  UNROLL for (int i = 0; i < SUMS; ++i) {
#if CARRY
    sums[i] = carries[task * SUMS + i];
#else
    sums[i] = IDENTITY;
#endif
  }
  for (int taken = 0; taken < steps; ++taken) {
    int index = start + (ON(REVERSE) ? steps - 1 - taken : taken) * arg_row_chunks;
#if MERGE
    Acc before = sums[0];
    sums[0] = combine(before, earlier[index]);
    if (!ON(TOTALS)) totals[index] = ON(EXCLUSIVE) ? before : sums[0];
#else
    uint4 chunk = input_chunk(PASS index);
    uint4 result = NO_CHUNK;
    UNROLL for (int i = 0; i < INPUT_LANES; ++i) {
      int lane = ON(REVERSE) ? INPUT_LANES - 1 - i : i;
      Acc before = sums[lane % SUMS];
      sums[lane % SUMS] = combine(before, lift(element(chunk, lane, INPUT_BYTES), 0));
      result = with_element(result, lane, INPUT_BYTES, finish(ON(EXCLUSIVE) ? before : sums[lane % SUMS], 1));
    }
#if !TOTALS
    store_chunk(PASS index, result);
#endif
#endif
  }
#if TOTALS
  UNROLL for (int i = 0; i < SUMS; ++i) totals[task * SUMS + i] = sums[i];
#endif
}

// For tensorop 0.3
