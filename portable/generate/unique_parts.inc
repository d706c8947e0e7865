// From the running count of unique_marks: where each set of equal keys is first found, the set that each key
// is in, or the size of each set.
//
// From the host:
//   SORTED  as for unique_marks
//   PART    1, 2 or 3, in that order

#include "elements.inc"
#include "marked.inc"
#include "sorted_keys.inc"

#if PART != 2
#define LIVE_ELEMENTS MARKED_COUNT
#endif

INLINE uint2 element_at(CONTEXT int index) {
  if (PART == 2) {
    int rank = min(rank_of(PASS index, false), arg_keys - 1);
    return from_int(to_int(running[SORTED == 1 ? rank : in_order(PASS rank)]) - 1);
  }
  int place = min(marked_place(PASS index), arg_keys - 1);
  if (PART == 1) return from_int(SORTED == 1 ? in_order(PASS place) : place);
  if (SORTED == 1) return from_int(marked_place(PASS index + 1) - place);
  return from_int(rank_of(PASS place, true) - rank_of(PASS place, false));
}

#include "generate.inc"

// For tensorop 0.3
