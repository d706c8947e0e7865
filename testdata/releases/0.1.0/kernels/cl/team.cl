// TEAM work items, TEAM_STRIDE apart in their group, do one task. TEAM_HALF is the greatest power
// of two below TEAM. Comes after reducer.cl.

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
