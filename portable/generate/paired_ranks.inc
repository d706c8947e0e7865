// Halves rows of keys and keeps their order: two neighbours become one u64 of their ranks.
//
// From the host:
//   arg_width, arg_pairs  the length of a row before, and after

#include "elements.inc"
#include "sorted_keys.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int row = over_pairs(index);
  int column = 2 * (index - row * arg_pairs);
  int at = row * arg_width + column;
  return make_uint2(column + 1 < arg_width ? rank_of(PASS at + 1, false) : 0, rank_of(PASS at, false));
}

#include "generate.inc"

// For tensorop 0.3
