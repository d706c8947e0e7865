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

#include "input.inc"
#include "reduce_output.inc"

#define LANES INPUT_LANES

#ifdef SCALES_AFTERWARDS
#define ROW_LIFT unscaled_lift
#else
#define ROW_LIFT quick_lift
#endif

INLINE Acc reduce_vector(uint4 vector, int first, int start, int size, bool masked) {
  Acc total = IDENTITY;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    bool inside = !masked || within(first + lane - start, size);
    Acc value = inside ? ROW_LIFT(element(vector, lane, INPUT_BYTES), first + lane) : IDENTITY;
    total = lane == 0 ? value : quick_combine(total, value);
  }
  return checked_total(total, vector, max(start - first, 0), min(start + size - first, LANES));
}

INLINE void work(CONTEXT int group, int item) {
  int row_lane = modulo_constant(item, ROW_THREADS);
  int task = group * (GROUP_SIZE / ROW_THREADS) + divide_by_constant(item, ROW_THREADS);

  Acc total = IDENTITY;
  if (task < arg_tasks) {
    int row = over_parts(task);
    int skipped = (task - row * arg_parts) * arg_part_length;
    int start = row * arg_length + skipped;
    int size = min(arg_part_length, arg_length - skipped);
    int last = (start + size - 1) >> LANE_SHIFT(INPUT_BYTES);
    for (int next = (start >> LANE_SHIFT(INPUT_BYTES)) + row_lane; next <= last; next += ROW_THREADS * BATCH) {
      uint4 vectors[BATCH];
      UNROLL for (int i = 0; i < BATCH; ++i) vectors[i] = input_chunk(PASS min(next + i * ROW_THREADS, last));
      UNROLL for (int i = 0; i < BATCH; ++i) {
        int first = (next + i * ROW_THREADS) * LANES;
        // In short rows some neighbour is always at an end, and a branch would only add work.
        bool whole = ON(ALIGNED + LONG_ROWS) && first >= start && first + LANES <= start + size;
        if (whole) {
          total = combine(total, reduce_vector(vectors[i], first, start, size, false));
        } else if (!ON(ALIGNED)) {
          total = combine(total, reduce_vector(vectors[i], first, start, size, true));
        }
      }
    }
#ifdef SCALES_AFTERWARDS
    total = with_scaled_sum(total);
    // Rare: the work item's own sum overflowed, so it takes its elements again.
    if (!isfinite(total.x)) {
      total = IDENTITY;
      for (int next = (start >> LANE_SHIFT(INPUT_BYTES)) + row_lane; next <= last; next += ROW_THREADS) {
        NO_UNROLL for (int index = max(next * LANES, start); index < min((next + 1) * LANES, start + size); ++index)
          total = combine(total, lift(input_element(PASS index), index));
      }
    }
#endif
  }
  Acc totals[1];
  totals[0] = reduce_row_lanes(PASS total, row_lane);
  if (row_lane == 0 && task < arg_tasks) store_totals(PASS task, totals);
}

// For tensorop 0.3
