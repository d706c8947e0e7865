// A cache of [batches, lines, capacity, inner], with an update of [batches, lines, length, inner] written in
// from each batch's own position, and round the end.
//
// From the host:
//   CACHE_TYPE, UPDATE_TYPE  the piece that is moved
//   STARTS_TYPE              defined if `starts` gives those positions
//   arg_lines, arg_capacity, arg_length, arg_inner

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int row = over_inner(index);
  int line = over_capacity(row);
  int position = row - line * arg_capacity;
#ifdef STARTS_TYPE
  int start = INDEX_AT(starts, STARTS_TYPE, over_lines(line));
  // Of a negative one, the remainder is that of its complement, counted from the end.
  int size = start < 0 ? ~start : start;
  int rest = size - over_capacity(size) * arg_capacity;
  position = from_start(position - (start < 0 ? arg_capacity - 1 - rest : rest), arg_capacity);
#endif
  if (position >= arg_length) return ELEMENT(cache, CACHE_TYPE, index - arg_first);
  int at = (line * arg_length + position) * arg_inner + index - row * arg_inner;
  return ELEMENT(update, UPDATE_TYPE, at);
}

#include "generate.inc"

// For tensorop 0.3
