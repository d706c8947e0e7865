// Combines the totals of the work items that share one row, or other task. `row_lane` numbers them from 0. Every
// work item of the group must make the call. After reduce_row_lanes the first of a row has its total, and after
// row_total_everywhere all have. It comes after the reducer.
//
// From the host:
//   ROW_THREADS       work items a row
//   ROW_THREADS_HALF  the greatest power of two below that
//   ROW_LANE_STRIDE   how far apart they are in their group
//   SUBGROUP_SIZE     if defined, they are neighbours that trade registers, and a kernel makes only one call

#ifndef ROW_COMBINE
#define ROW_COMBINE combine
#endif

#if ROW_THREADS == 1
#define reduce_row_lanes row_total_everywhere
INLINE Acc row_total_everywhere(CONTEXT Acc own, int row_lane) {
  return own;
}
#elif defined(SUBGROUP_SIZE)
#include "subgroups.inc"

#define ROW_SUBGROUPS (ROW_THREADS / SUBGROUP_SIZE)

// The first of each `width` neighbours gets their total.
INLINE Acc total_of_neighbours(Acc own, int width) {
  int place = local_id() & (SUBGROUP_SIZE - 1);
  UNROLL for (int apart = width / 2; apart > 0; apart >>= 1) own = ROW_COMBINE(own, from_subgroup(own, place ^ apart));
  return own;
}

INLINE Acc reduce_row_lanes(CONTEXT Acc own, int row_lane) {
  own = total_of_neighbours(own, min(ROW_THREADS, SUBGROUP_SIZE));
#if ROW_SUBGROUPS > 1
  // Each subgroup then adds up the totals of all in its row.
  int subgroup = divide_by_constant(local_id(), SUBGROUP_SIZE);
  if ((local_id() & (SUBGROUP_SIZE - 1)) == 0) row_totals[subgroup] = own;
  SYNCHRONIZE();
  own = total_of_neighbours(row_totals[(subgroup & -ROW_SUBGROUPS) + (local_id() & (ROW_SUBGROUPS - 1))], ROW_SUBGROUPS);
#endif
  return own;
}

// All take the first one's, since two orders of the same totals may round apart.
INLINE Acc row_total_everywhere(CONTEXT Acc own, int row_lane) {
  return from_subgroup(reduce_row_lanes(PASS own, row_lane), local_id() & (SUBGROUP_SIZE - 1) & -ROW_THREADS);
}
#else
INLINE Acc reduce_row_lanes(CONTEXT Acc own, int row_lane) {
  SYNCHRONIZE();
  row_totals[local_id()] = own;
  for (int apart = ROW_THREADS_HALF; apart > 0; apart >>= 1) {
    SYNCHRONIZE();
    if (row_lane < apart && row_lane + apart < ROW_THREADS) {
      own = ROW_COMBINE(own, row_totals[local_id() + apart * ROW_LANE_STRIDE]);
      row_totals[local_id()] = own;
    }
  }
  return own;
}

INLINE Acc row_total_everywhere(CONTEXT Acc own, int row_lane) {
  reduce_row_lanes(PASS own, row_lane);
  SYNCHRONIZE();
  return row_totals[local_id() - row_lane * ROW_LANE_STRIDE];
}
#endif

// For tensorop 0.3
