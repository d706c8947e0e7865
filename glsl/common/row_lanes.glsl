// TEAM invocations, TEAM_STRIDE apart in their group, do one task. TEAM_HALF is the greatest power
// of two below TEAM. Comes after reducer.glsl.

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
