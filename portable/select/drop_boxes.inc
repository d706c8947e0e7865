// Drops the later boxes that one of those just kept suppresses. A group takes 32 later boxes, and a work item holds
// one of them against 32 of the others.
//
// From the host:
//   arg_row_groups  groups for each row

#include "elements.inc"
#include "overlap.inc"

#define IS_BEATEN(box) scratch[5 * GROUP_SIZE + (box)]

INLINE void work(CONTEXT int group, int item) {
  int row = over_row_groups(group);
  int rank = arg_start + GROUP_SIZE + 32 * (group - row * arg_row_groups) + (item & 31);
  bool own = row < arg_rows && rank < arg_boxes;
  row = min(row, arg_rows - 1);
  bool candidate = own && to_int(totals[row]) < arg_most && alive[row * arg_boxes + rank] != 0u;
  float4 box = box_at(PASS row, min(rank, arg_boxes - 1));
  SET_LOCAL_CHUNK(item, as_uint4(box_at(PASS row, arg_start + item)));
  IS_ALIVE(item) = alive[row * arg_boxes + arg_start + item];
  if (item < 32) IS_BEATEN(item) = 0u;
  SYNCHRONIZE();
  UNROLL_BY_4 for (int other = item & ~31; candidate && other <= (item | 31); ++other) {
    if (IS_ALIVE(other) != 0u && suppresses(PASS shared_box(PASS other), box)) IS_BEATEN(item & 31) = 1u;
  }
  SYNCHRONIZE_ALL();
  if (item < 32 && IS_BEATEN(item) != 0u) alive[row * arg_boxes + rank] = 0u;
}

// For tensorop 0.3
