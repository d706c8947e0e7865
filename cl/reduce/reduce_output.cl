// What the reducing kernels share. They reduce the middle axis of [outer, length, inner]. A long axis is
// split into parts, whose totals another launch merges. A task is one part of TASK_LANES neighbouring lines.
//
// From the host:
//   INPUT_BYTES                     the size of an element
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   TASK_LANES, arg_tasks           totals a task; tasks in all
//   arg_length, arg_parts, arg_part_length  this launch's axis, its parts, and the length of each
//   PARTIAL                         1 if totals are stored as Accs, for another launch
//   arg_count, arg_inner            the length and the inner extent of the whole reduction

#include "output.cl"
#include "reducer.cl"
#include "row_lanes.cl"

// From an index in the input to a position along the reduced axis.
INLINE int axis_position(int index, Arguments args) {
  const int row = over_inner(index);
  return row - over_count(row) * arg_count;
}

INLINE void store_totals(global void* output, INDICES_PARAMETER int task, const Acc* totals, Arguments args) {
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) {
    const int index = task * TASK_LANES + lane;
#if PARTIAL
    ((global Acc*)output)[index] = totals[lane];
#elif defined(RESULT_IS_POSITION)
    store_chunk(output, index, (uint4)(axis_position(POSITION(totals[lane]), args), 0, 0, 0));
#else
    if (OUTPUT_LANES == 1) chunk = 0;
    chunk = with_element(chunk, lane % OUTPUT_LANES, OUTPUT_BYTES, finish(totals[lane], arg_count));
    if ((lane + 1) % OUTPUT_LANES == 0) store_chunk(output, OUTPUT_LANES == 1 ? index : task, chunk);
    STORE_INDEX(index, POSITION(totals[lane]));
#endif
  }
}

#ifdef INDICES
#define STORE_TOTALS(index, totals) store_totals(output, indices, index, totals, args)
#else
#define STORE_TOTALS(index, totals) store_totals(output, index, totals, args)
#endif

// For tensorop 0.3
