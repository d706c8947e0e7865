// Reduces contiguous rows, or parts of them. The ROW_THREADS work items of a row take the aligned 16-byte
// vectors that it overlaps in turn, and mask what lies outside it.
//
//    row:       |<------------------------------------>|
//    vectors: [lane 0][lane 1][lane 2][lane 3][lane 0][lane 1]
//
// From the host:
//   BATCH      vectors that a work item loads at a time
//   ALIGNED    1 if no vector needs a mask
//   LONG_ROWS  1 if few do, so that a branch pays

#include "reduce_output.cl"

#define LANES (16 / INPUT_BYTES)

INLINE Acc reduce_vector(uint4 vector, int first, int start, int length, bool masked) {
  Acc total;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const bool inside = !masked || within(first + lane - start, length);
    const Acc value = inside ? quick_lift(element(vector, lane, INPUT_BYTES), first + lane) : identity();
    total = lane == 0 ? value : quick_combine(total, value);
  }
  return checked_total(total, vector, max(start - first, 0), min(start + length - first, LANES));
}

KERNEL reduce_rows(global void* restrict output, global const void* restrict input,
                   INDICES_PARAMETER Arguments args) {
  local Acc totals[GROUP_SIZE];
  const int row_lane = get_local_id(0) % ROW_THREADS;
  const int task = get_group_id(0) * (GROUP_SIZE / ROW_THREADS) + get_local_id(0) / ROW_THREADS;

  Acc total = identity();
  if (task < arg_tasks) {
    const int row = over_parts(task);
    const int skipped = (task - row * arg_parts) * arg_part_length;
    const int start = row * arg_length + skipped;
    const int length = min(arg_part_length, arg_length - skipped);
    const int last = (start + length - 1) >> LANE_SHIFT(INPUT_BYTES);
    for (int next = (start >> LANE_SHIFT(INPUT_BYTES)) + row_lane; next <= last;
         next += ROW_THREADS * BATCH) {
      uint4 vectors[BATCH];
      UNROLL for (int i = 0; i < BATCH; ++i) vectors[i] =
          load_chunk(input, min(next + i * ROW_THREADS, last), 16);
      UNROLL for (int i = 0; i < BATCH; ++i) {
        const int first = (next + i * ROW_THREADS) * LANES;
        // In short rows some neighbour is always at an end, and a branch would only add work.
        const bool whole = (ALIGNED || LONG_ROWS) && first >= start && first + LANES <= start + length;
        if (whole) {
          total = combine(total, reduce_vector(vectors[i], first, start, length, false));
        } else if (!ALIGNED) {
          total = combine(total, reduce_vector(vectors[i], first, start, length, true));
        }
      }
    }
  }
  total = reduce_row_lanes(totals, total, row_lane);
  if (row_lane == 0 && task < arg_tasks) STORE_TOTALS(task, &total);
}

// For tensorop 0.3
