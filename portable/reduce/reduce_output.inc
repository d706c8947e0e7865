// What the reducing kernels share. They reduce the middle axis of [outer, length, inner]. A long axis is
// split into parts, whose totals another launch merges. A task is one part of TASK_LANES neighbouring lines.
//
// From the host:
//   TASK_LANES, arg_tasks           totals a task; tasks in all
//   arg_length, arg_parts, arg_part_length  this launch's axis, its parts, and the length of each
//   PARTIAL                         1 if totals are stored as they are in `partials`, for another launch
//   arg_count, arg_inner            the length and the inner extent of the whole reduction

#include "reducer.inc"
#include "row_lanes.inc"

#if PARTIAL
INLINE void store_totals(CONTEXT int task, IN_ARRAY(Acc, totals, TASK_LANES)) {
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) partials[task * TASK_LANES + lane] = totals[lane];
}
#else
#include "linked_output.inc"

// From an index in the input to a position along the reduced axis.
INLINE int axis_position(CONTEXT int index) {
  int row = over_inner(index);
  return row - over_count(row) * arg_count;
}

INLINE void store_totals(CONTEXT int task, IN_ARRAY(Acc, totals, TASK_LANES)) {
  uint4 chunk = NO_CHUNK;
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) {
    int index = task * TASK_LANES + lane;
#ifdef RESULT_IS_POSITION
    store_chunk(PASS index, word_chunk(to_uint(axis_position(PASS POSITION(totals[lane])))));
#else
    if (OUTPUT_LANES == 1) chunk = NO_CHUNK;
    chunk = with_element(chunk, lane % OUTPUT_LANES, OUTPUT_BYTES, finish(totals[lane], arg_count));
    if ((lane + 1) % OUTPUT_LANES == 0) store_chunk(PASS OUTPUT_LANES == 1 ? index : task, chunk);
    STORE_INDEX(index, POSITION(totals[lane]));
#endif
  }
}
#endif

// For tensorop 0.3
