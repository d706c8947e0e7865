// Reduces a strided axis, or parts of it. A task is one chunk of the inner axis, and its ROW_THREADS work
// items take its rows in turn. Neighbouring work items have neighbouring tasks, so loads are coalesced.
//
//             inner ->
//    length   [task 0][task 1][task 2]   lane 0
//       |     [task 0][task 1][task 2]   lane 1
//
// From the host:
//   BATCH           rows that a work item loads at a time
//   MERGE           1 if the input is `earlier`, an earlier launch's totals
//   arg_row_chunks  chunks in the inner axis

#include "reduce_output.inc"

#if MERGE
#define Loaded Acc
#define LOADED(index) earlier[index]
#define LIFTED(loaded, lane, position) loaded
#else
#include "input.inc"
#define Loaded uint4
#define LOADED(index) input_chunk(PASS index)
#define LIFTED(loaded, lane, position) lift(element(loaded, lane, INPUT_BYTES), position)
#endif

INLINE void add_row(INOUT_ARRAY(Acc, totals, TASK_LANES), Loaded loaded, int index, bool inside) {
#if defined(PLAIN_SUMS) && !MERGE
  loaded &= inside ? ~0u : 0u;
  inside = true;
#endif
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) {
    Acc more = combine(totals[lane], LIFTED(loaded, lane, index * TASK_LANES + lane));
    totals[lane] = inside ? more : totals[lane];
  }
}

INLINE void work(CONTEXT int group, int item) {
  int row_lane = divide_by_constant(item, ROW_LANE_STRIDE);
  int task = (group - row_lane) * ROW_LANE_STRIDE + item;

  Acc totals[TASK_LANES];
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) totals[lane] = IDENTITY;
  if (task < arg_tasks && row_lane < ROW_THREADS) {
    int part = over_row_chunks(task);
    int outer = over_parts(part);
    int skipped = (part - outer * arg_parts) * arg_part_length;
    int size = min(arg_part_length, arg_length - skipped);
    int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;
    for (int next = row_lane; next < size; next += ROW_THREADS * BATCH) {
      // All are loaded first, so that they are in flight together.
      Loaded loaded[BATCH];
      UNROLL for (int i = 0; i < BATCH; ++i) loaded[i] = LOADED(start + min(next + i * ROW_THREADS, size - 1) * arg_row_chunks);
      UNROLL for (int i = 0; i < BATCH; ++i) {
        int row = next + i * ROW_THREADS;
        add_row(totals, loaded[i], start + min(row, size - 1) * arg_row_chunks, row < size);
      }
    }
  }
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) totals[lane] = reduce_row_lanes(PASS totals[lane], row_lane);
  if (row_lane == 0 && task < arg_tasks) store_totals(PASS task, totals);
}

// For tensorop 0.3
