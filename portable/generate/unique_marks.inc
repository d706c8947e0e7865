// 1 for the first of each set of equal keys.
//
// From the host:
//   SORTED  1 if `keys` and the marks are in the sorted order, and 0 if in their own

#include "elements.inc"
#include "sorted_keys.inc"

INLINE uint2 element_at(CONTEXT int index) {
  if (SORTED == 0) return from_int(in_order(PASS rank_of(PASS index, false)) == index ? 1 : 0);
  bool repeats = same_words(key_at(PASS max(index - 1, 0)), key_at(PASS index));
  return from_int(index == 0 || !repeats ? 1 : 0);
}

#include "generate.inc"

// For tensorop 0.3
