// Reverses the start of each sequence of [first, second, inner], one of whose first two axes is time.
//
// From the host:
//   DATA_TYPE, LENGTHS_TYPE  the piece that is moved; i32 or i64
//   TIME_FIRST               1 or 0
//   arg_second, arg_inner    extents

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int line = over_inner(index);
  int first = over_second(line);
  int second = line - first * arg_second;
  int time = TIME_FIRST == 1 ? first : second;
  int end = INDEX_AT(lengths, LENGTHS_TYPE, TIME_FIRST == 1 ? second : first);
  int steps = time < end ? end - 1 - time - time : 0;
  int at = index + steps * (TIME_FIRST == 1 ? arg_second : 1) * arg_inner;
  return ELEMENT(data, DATA_TYPE, at);
}

#include "generate.inc"

// For tensorop 0.3
