// Reduces a strided axis, or parts of it. A task is one chunk of the inner axis, and its ROW_THREADS work
// items take its rows in turn. Neighbouring work items have neighbouring tasks, so loads are coalesced.
//
//             inner ->
//    length   [task 0][task 1][task 2]   lane 0
//       |     [task 0][task 1][task 2]   lane 1
//
// From the host:
//   BATCH           rows that a work item loads at a time
//   MERGE           1 if the input is an earlier launch's Accs
//   arg_row_chunks  chunks in the inner axis

#include "reduce_output.cl"

#if defined(PLAIN_SUMS) && !MERGE
#define ADDS_ZEROS true
#else
#define ADDS_ZEROS false
#endif

KERNEL reduce_columns(global void* restrict output, global const void* restrict input,
                      INDICES_PARAMETER Arguments args) {
  local Acc shared_totals[GROUP_SIZE];
  const int row_lane = get_local_id(0) / ROW_LANE_STRIDE;
  const int task = get_group_id(0) * ROW_LANE_STRIDE + get_local_id(0) % ROW_LANE_STRIDE;

  Acc totals[TASK_LANES];
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) totals[lane] = identity();
  if (task < arg_tasks && row_lane < ROW_THREADS) {
    const int part = over_row_chunks(task);
    const int outer = over_parts(part);
    const int skipped = (part - outer * arg_parts) * arg_part_length;
    const int length = min(arg_part_length, arg_length - skipped);
    const int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;
    for (int next = row_lane; next < length; next += ROW_THREADS * BATCH) {
      Acc values[BATCH][TASK_LANES];
      UNROLL for (int i = 0; i < BATCH; ++i) {
        const int index = start + min(next + i * ROW_THREADS, length - 1) * arg_row_chunks;
        uint4 chunk = load_chunk(input, index, INPUT_CHUNK);
        if (ADDS_ZEROS && next + i * ROW_THREADS >= length) chunk = 0;
        UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) {
          values[i][lane] = MERGE ? ((global const Acc*)input)[index]
                                  : lift(element(chunk, lane, INPUT_BYTES), index * TASK_LANES + lane);
        }
      }
      UNROLL for (int i = 0; i < BATCH * TASK_LANES; ++i) {
        const Acc more = combine(totals[i % TASK_LANES], values[i / TASK_LANES][i % TASK_LANES]);
        totals[i % TASK_LANES] =
            ADDS_ZEROS || next + i / TASK_LANES * ROW_THREADS < length ? more : totals[i % TASK_LANES];
      }
    }
  }
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) {
    totals[lane] = reduce_row_lanes(shared_totals, totals[lane], row_lane);
  }
  if (row_lane == 0 && task < arg_tasks) STORE_TOTALS(task, totals);
}

// For tensorop 0.3
