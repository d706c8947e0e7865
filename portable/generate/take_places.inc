// [outer, count, inner] from [outer, length, inner], with so many places along the length.
//
// From the host:
//   COUNT_TYPE              i32, of that number
//   DATA_TYPE, PLACES_TYPE  the piece that is moved; i32 or i64
//   arg_outer, arg_length, arg_inner

#include "elements.inc"

#define COUNT clamp(to_int(count[0]), 0, arg_length)
#define LIVE_ELEMENTS (arg_outer * COUNT * arg_inner)

INLINE uint2 element_at(CONTEXT int index) {
  int line = over_inner(index);
  int outer = arg_outer == 1 ? 0 : line / COUNT;
  int place = clamp(INDEX_AT(places, PLACES_TYPE, line - outer * COUNT), 0, arg_length - 1);
  int at = (outer * arg_length + place) * arg_inner + index - line * arg_inner;
  return ELEMENT(data, DATA_TYPE, at);
}

#include "generate.inc"

// For tensorop 0.3
