// Prefix sums along the middle axis of [outer, length, inner], in one pass. A task is one chunk of the inner axis, and
// its ROW_THREADS work items walk the axis in rounds. In each they take BATCH steps apiece, and trade their sums.
//
// From the host:
//   EXCLUSIVE, REVERSE         1 to leave out an element's own value; 1 to run from the end
//   ROW_THREADS, BATCH         as above
//   arg_tasks, arg_row_chunks  tasks in all; chunks in the inner axis
//   arg_length                 steps along the axis

#include "input.inc"
#include "output.inc"
#include "reducer.inc"

#define TASKS (GROUP_SIZE / ROW_THREADS)

INLINE void work(CONTEXT int group, int item) {
  int row_lane = divide_by_constant(item, TASKS);
  int column = modulo_constant(item, TASKS);
  int task = min(group * TASKS + column, arg_tasks - 1);
  int steps = group * TASKS + column < arg_tasks ? arg_length : 0;
  int start = task + (over_row_chunks(task) + (ON(REVERSE) ? 1 : 0)) * (arg_length - 1) * arg_row_chunks;
  int stride = ON(REVERSE) ? -arg_row_chunks : arg_row_chunks;
  Acc carries[OUTPUT_LANES];
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) carries[lane] = IDENTITY;
  for (int done = 0; done < arg_length; done += ROW_THREADS * BATCH) {
    int first = done + row_lane * BATCH;
    uint4 chunks[BATCH];
    // What follows the end is never stored.
    UNROLL for (int i = 0; i < BATCH; ++i) chunks[i] = input_chunk(PASS start + min(first + i, arg_length - 1) * stride);
    SYNCHRONIZE();
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Acc sum = IDENTITY;
      UNROLL for (int i = 0; i < BATCH; ++i) sum = combine(sum, lift(element(chunks[i], lane, INPUT_BYTES), 0));
      totals[lane * GROUP_SIZE + item] = sum;
    }
    SYNCHRONIZE();
    Acc sums[OUTPUT_LANES];
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Acc before = IDENTITY;
      Acc sum = IDENTITY;
      UNROLL for (int other = 0; other < ROW_THREADS; ++other) {
        if (other == row_lane) before = sum;
        sum = combine(sum, totals[lane * GROUP_SIZE + other * TASKS + column]);
      }
      sums[lane] = combine(carries[lane], before);
      carries[lane] = combine(carries[lane], sum);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      uint4 result = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc before = sums[lane];
        sums[lane] = combine(before, lift(element(chunks[i], lane, INPUT_BYTES), 0));
        result = with_element(result, lane, OUTPUT_BYTES, finish(ON(EXCLUSIVE) ? before : sums[lane], 1));
      }
      if (first + i < steps) store_chunk(PASS start + (first + i) * stride, result);
    }
  }
}

// For tensorop 0.3
