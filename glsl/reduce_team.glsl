// What the reduction shaders share. TEAM invocations, TEAM_STRIDE apart in their group, do one task.
// With PARTIAL the task is one part of a long axis, and its Acc is stored for another launch to merge.

#include "output.glsl"
#include "reducer.glsl"

#if PARTIAL
layout(std430, binding = 0) writeonly buffer Partials {
  Acc partials[];
};
#endif

#if TEAM > 1
shared Acc shared_totals[GROUP_SIZE];
#endif

// Member 0 gets the whole team's total. Every invocation of the group must call it.
Acc team_total(Acc own, int member) {
#if TEAM > 1
  SYNCHRONIZE();
  shared_totals[local_id()] = own;
  for (int apart = TEAM_HALF; apart > 0; apart >>= 1) {
    SYNCHRONIZE();
    if (member < apart && member + apart < TEAM) {
      own = combine(own, shared_totals[local_id() + apart * TEAM_STRIDE]);
      shared_totals[local_id()] = own;
    }
  }
#endif
  return own;
}

// Stores the totals for one chunk of the output.
void store_totals(int index, Acc totals[OUTPUT_LANES]) {
#if PARTIAL
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) partials[index * OUTPUT_LANES + lane] = totals[lane];
#else
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    chunk = with_element(chunk, lane, OUTPUT_BYTES, finish(totals[lane], arg_count));
    STORE_INDEX(index * OUTPUT_LANES + lane, POSITION(totals[lane]));
  }
  store_chunk(index, chunk);
#endif
}
