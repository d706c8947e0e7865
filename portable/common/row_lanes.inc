// Combines the totals of the work items that share one row, or other task. `row_lane` numbers them from 0. Every
// work item of the group must make the call. After reduce_row_lanes the first of a row has its total, and after
// row_total_everywhere all have. It comes after the reducer.
//
// From the host:
//   ROW_THREADS       work items a row
//   ROW_THREADS_HALF  the greatest power of two below that
//   ROW_LANE_STRIDE   how far apart they are in their group
//   SUBGROUP_SIZE     if defined, they are neighbours, and the last steps trade registers within a subgroup

#ifndef ROW_COMBINE
#define ROW_COMBINE combine
#endif

#ifdef SUBGROUP_SIZE
#include "subgroups.inc"
#define IN_REGISTERS (ROW_THREADS < SUBGROUP_SIZE ? ROW_THREADS : SUBGROUP_SIZE)
#define IN_LOCAL_MEMORY (ROW_THREADS > SUBGROUP_SIZE)
#else
#define IN_REGISTERS 1
#define IN_LOCAL_MEMORY (ROW_THREADS > 1)
#endif

// The tree is the same with subgroups and without, and so are the bits.
INLINE Acc reduce_row_lanes(CONTEXT Acc own, int row_lane) {
#if IN_LOCAL_MEMORY
  SYNCHRONIZE();
  row_totals[local_id()] = own;
  for (int apart = ROW_THREADS_HALF; apart >= IN_REGISTERS; apart >>= 1) {
    SYNCHRONIZE();
    if (row_lane < apart && row_lane + apart < ROW_THREADS) {
      own = ROW_COMBINE(own, row_totals[local_id() + apart * ROW_LANE_STRIDE]);
      row_totals[local_id()] = own;
    }
  }
#endif
#ifdef SUBGROUP_SIZE
#if IN_LOCAL_MEMORY
  if (row_lane >= IN_REGISTERS) return own;
#endif
  UNROLL for (int apart = IN_REGISTERS / 2; apart > 0; apart >>= 1) {
    Acc other = from_subgroup(own, (local_id() & (SUBGROUP_SIZE - 1)) ^ apart);
    own = ROW_COMBINE(own, other);
  }
#endif
  return own;
}

INLINE Acc row_total_everywhere(CONTEXT Acc own, int row_lane) {
  own = reduce_row_lanes(PASS own, row_lane);
#if IN_LOCAL_MEMORY
  if (row_lane == 0) row_totals[local_id()] = own;
  SYNCHRONIZE();
  own = row_totals[local_id() - row_lane * ROW_LANE_STRIDE];
#elif ROW_THREADS > 1
  own = from_subgroup(own, (local_id() & (SUBGROUP_SIZE - 1)) - row_lane);
#endif
  return own;
}

// For tensorop 0.3
