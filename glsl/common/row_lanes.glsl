// A tree reduction in shared memory over the invocations that share one row, or other task. `row_lane`
// numbers them from 0. It comes after the reducer.
//
// From the host:
//   ROW_THREADS       invocations a row
//   ROW_THREADS_HALF  the greatest power of two below that
//   ROW_LANE_STRIDE   how far apart they are in their group

#if ROW_THREADS > 1
shared Acc shared_totals[GROUP_SIZE];
#endif

// Lane 0 gets the row's total. Every invocation of the group must call it.
Acc reduce_row_lanes(Acc own, int row_lane) {
#if ROW_THREADS > 1
  SYNCHRONIZE();
  shared_totals[local_id()] = own;
  for (int apart = ROW_THREADS_HALF; apart > 0; apart >>= 1) {
    SYNCHRONIZE();
    if (row_lane < apart && row_lane + apart < ROW_THREADS) {
      own = combine(own, shared_totals[local_id() + apart * ROW_LANE_STRIDE]);
      shared_totals[local_id()] = own;
    }
  }
#endif
  return own;
}

// For tensorop 0.3
