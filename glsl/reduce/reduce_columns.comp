// Reduces a strided axis, or parts of it. A task is one chunk of the inner axis, and its ROW_THREADS
// invocations take its rows in turn. Neighbouring invocations have neighbouring tasks, so loads are
// coalesced.
//
//             inner ->
//    length   [task 0][task 1][task 2]   lane 0
//       |     [task 0][task 1][task 2]   lane 1
//
// From the host:
//   BATCH           rows that an invocation loads at a time
//   MERGE           1 if the input is an earlier launch's Accs
//   arg_row_chunks  chunks in the inner axis

#include "reduce_output.glsl"

#if defined(PLAIN_SUMS) && !MERGE
#define ADDS_ZEROS true
#else
#define ADDS_ZEROS false
#endif

layout(std430, binding = 1) readonly restrict buffer Input {
#if MERGE
  Acc earlier[];
#else
  INPUT_UNIT input_units[];
#endif
};

void load_values(int index, bool inside, out Acc values[TASK_LANES]) {
#if MERGE
  values[0] = earlier[index];
#else
  uvec4 chunk = LOAD_CHUNK(input_units, index, INPUT_CHUNK);
  if (ADDS_ZEROS) chunk &= inside ? ~0u : 0u;
  for (int lane = 0; lane < TASK_LANES; ++lane) {
    values[lane] = lift(element(chunk, lane, INPUT_BYTES), index * TASK_LANES + lane);
  }
#endif
}

void main() {
  int row_lane = divide_by_constant(local_id(), ROW_LANE_STRIDE);
  int task = (group_id() - row_lane) * ROW_LANE_STRIDE + local_id();

  Acc totals[TASK_LANES];
  for (int lane = 0; lane < TASK_LANES; ++lane) totals[lane] = identity();
  if (task < arg_tasks && row_lane < ROW_THREADS) {
    int part = over_row_chunks(task);
    int outer = over_parts(part);
    int skipped = (part - outer * arg_parts) * arg_part_length;
    int size = min(arg_part_length, arg_length - skipped);
    int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;
    for (int next = row_lane; next < size; next += ROW_THREADS * BATCH) {
      for (int i = 0; i < BATCH; ++i) {
        Acc values[TASK_LANES];
        bool inside = next + i * ROW_THREADS < size;
        load_values(start + min(next + i * ROW_THREADS, size - 1) * arg_row_chunks, inside, values);
        for (int lane = 0; lane < TASK_LANES; ++lane) {
          Acc more = combine(totals[lane], values[lane]);
          totals[lane] = ADDS_ZEROS || inside ? more : totals[lane];
        }
      }
    }
  }
  for (int lane = 0; lane < TASK_LANES; ++lane) totals[lane] = reduce_row_lanes(totals[lane], row_lane);
  if (row_lane == 0 && task < arg_tasks) store_totals(task, totals);
}

// For tensorop 0.3
