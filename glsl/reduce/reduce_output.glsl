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

#include "output.glsl"
#include "reducer.glsl"
#include "row_lanes.glsl"

#if PARTIAL
layout(std430, binding = 0) writeonly buffer Partials {
  Acc partials[];
};
#endif

// From an index in the input to a position along the reduced axis.
int axis_position(int index) {
  int row = over_inner(index);
  return row - over_count(row) * arg_count;
}

void store_totals(int task, Acc totals[TASK_LANES]) {
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < TASK_LANES; ++lane) {
    int index = task * TASK_LANES + lane;
#if PARTIAL
    partials[index] = totals[lane];
#elif defined(RESULT_IS_POSITION)
    store_chunk(index, widen(uint(axis_position(POSITION(totals[lane])))));
#else
    if (OUTPUT_LANES == 1) chunk = uvec4(0u);
    chunk = with_element(chunk, lane % OUTPUT_LANES, OUTPUT_BYTES, finish(totals[lane], arg_count));
    if ((lane + 1) % OUTPUT_LANES == 0) store_chunk(OUTPUT_LANES == 1 ? index : task, chunk);
    STORE_INDEX(index, POSITION(totals[lane]));
#endif
  }
}

// For tensorop 0.3
