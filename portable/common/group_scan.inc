// Prefix sums over the work items of a group, all of which must make the call. It comes after Acc, IDENTITY and
// combine are defined.
//
// From the host:
//   SCANS          the stretches that one call takes, each with a value from every work item
//   SUBGROUP_SIZE  if defined, the first steps trade registers within a subgroup

#ifdef SUBGROUP_SIZE
#include "subgroups.inc"
#define SUBGROUPS (GROUP_SIZE / SUBGROUP_SIZE)
#endif

// Each value becomes the sum of `carry` and those before it. Returns the sum of all.
INLINE Acc scan_group(CONTEXT INOUT_ARRAY(Acc, values, SCANS), Acc carry) {
  int item = local_id();
  SYNCHRONIZE();
#ifdef SUBGROUP_SIZE
  int lane = item & (SUBGROUP_SIZE - 1);
  int own = divide_by_constant(item, SUBGROUP_SIZE);
  UNROLL for (int i = 0; i < SCANS; ++i) {
    UNROLL for (int apart = 1; apart < SUBGROUP_SIZE; apart *= 2) {
      Acc other = from_subgroup(values[i], max(lane - apart, 0));
      if (lane >= apart) values[i] = combine(other, values[i]);
    }
    if (lane == SUBGROUP_SIZE - 1) scanned[i * SUBGROUPS + own] = values[i];
    values[i] = from_subgroup(values[i], max(lane - 1, 0));
  }
  SYNCHRONIZE();
  UNROLL for (int i = 0; i < SCANS; ++i) {
    Acc before = IDENTITY;
    Acc sum = IDENTITY;
    UNROLL for (int other = 0; other < SUBGROUPS; ++other) {
      if (other == own) before = sum;
      sum = combine(sum, scanned[i * SUBGROUPS + other]);
    }
    values[i] = combine(carry, lane == 0 ? before : combine(before, values[i]));
    carry = combine(carry, sum);
  }
#else
  // The two halves of `scanned` take turns, so that one barrier serves each doubling.
  int side = 0;
  UNROLL for (int i = 0; i < SCANS; ++i) scanned[i * GROUP_SIZE + item] = values[i];
  for (int apart = 1; apart < GROUP_SIZE; apart *= 2) {
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < SCANS; ++i) {
      if (item >= apart) values[i] = combine(scanned[side + i * GROUP_SIZE + item - apart], values[i]);
      scanned[SCANS * GROUP_SIZE - side + i * GROUP_SIZE + item] = values[i];
    }
    side = SCANS * GROUP_SIZE - side;
  }
  SYNCHRONIZE();
  UNROLL for (int i = 0; i < SCANS; ++i) {
    values[i] = carry;
    if (item > 0) values[i] = combine(carry, scanned[side + i * GROUP_SIZE + item - 1]);
    carry = combine(carry, scanned[side + i * GROUP_SIZE + GROUP_SIZE - 1]);
  }
#endif
  return carry;
}

// For tensorop 0.3
