// 1 for the first of each set of equal keys.
//
// From the host:
//   SORTED  1 for marks in the sorted order, and 0 for marks in the keys' own

#include "elements.inc"
#include "sorted_keys.inc"

INLINE uint2 element_at(CONTEXT int index) {
  if (SORTED == 0) return from_int(in_order(PASS rank_of(PASS index, false)) == index ? 1 : 0);
  uint2 before = key_at(PASS in_order(PASS max(index - 1, 0)));
  return from_int(index == 0 || !same_words(before, key_at(PASS in_order(PASS index))) ? 1 : 0);
}

#include "generate.inc"

// For tensorop 0.3
