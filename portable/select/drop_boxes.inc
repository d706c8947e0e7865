// Drops the later boxes that one of those just kept suppresses. A work item takes one later box.
//
// From the host:
//   arg_later  how many a row has

#include "elements.inc"
#include "overlap.inc"

INLINE void work(CONTEXT int group, int item) {
  int task = group * GROUP_SIZE + item;
  int row = over_later(task);
  if (row >= arg_rows) return;
  int rank = arg_start + GROUP_SIZE + task - row * arg_later;
  if (to_int(totals[row]) >= arg_most || alive[row * arg_boxes + rank] == 0u) return;
  float4 box = box_at(PASS row, rank);
  for (int other = arg_start; other < arg_start + GROUP_SIZE; ++other) {
    if (alive[row * arg_boxes + other] != 0u && suppresses(PASS box_at(PASS row, other), box)) {
      alive[row * arg_boxes + rank] = 0u;
      return;
    }
  }
}

// For tensorop 0.3
