// A tree reduction in local memory over the work items that share one row, or other task. `row_lane` numbers
// them from 0. It comes after the reducer.
//
// From the host:
//   ROW_THREADS       work items a row
//   ROW_THREADS_HALF  the greatest power of two below that
//   ROW_LANE_STRIDE   how far apart they are in their group

// Lane 0 gets the row's total. Every item of the group must call it.
INLINE Acc reduce_row_lanes(local Acc* totals, Acc own, int row_lane) {
#if ROW_THREADS > 1
  const int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  totals[item] = own;
  for (int distance = ROW_THREADS_HALF; distance > 0; distance >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row_lane < distance && row_lane + distance < ROW_THREADS) {
      own = combine(own, totals[item + distance * ROW_LANE_STRIDE]);
      totals[item] = own;
    }
  }
#endif
  return own;
}

// For tensorop 0.3
