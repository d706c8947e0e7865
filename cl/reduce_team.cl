// What the reduction kernels share. TEAM work items, TEAM_STRIDE apart in their group, do one task.
// With PARTIAL the task is one part of a long axis, and its Acc is stored for another launch to merge.

#include "output.cl"
#include "reducer.cl"

// Member 0 gets the whole team's total. Every item of the group must call it.
INLINE Acc team_total(local Acc* totals, Acc own, int member) {
#if TEAM > 1
  const int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  totals[item] = own;
  for (int distance = TEAM_HALF; distance > 0; distance >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < distance && member + distance < TEAM) {
      own = combine(own, totals[item + distance * TEAM_STRIDE]);
      totals[item] = own;
    }
  }
#endif
  return own;
}

// Stores the totals for one chunk of the output.
INLINE void store_totals(global void* output, INDICES_PARAMETER int index, const Acc* totals,
                         Arguments args) {
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    if (PARTIAL) ((global Acc*)output)[index * OUTPUT_LANES + lane] = totals[lane];
    chunk = with_element(chunk, lane, OUTPUT_BYTES, finish(totals[lane], arg_count));
    STORE_INDEX(index * OUTPUT_LANES + lane, POSITION(totals[lane]));
  }
  if (!PARTIAL) store_chunk(output, index, chunk);
}

#ifdef INDICES
#define STORE_TOTALS(index, totals) store_totals(output, indices, index, totals, args)
#else
#define STORE_TOTALS(index, totals) store_totals(output, index, totals, args)
#endif
