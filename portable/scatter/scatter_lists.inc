// Lists the updates of each block, from every line's sorted places: first where each block's list starts, and
// one more for the end; then the numbers of the updates.
//
// From the host:
//   PLACES_TYPE, ORDER_TYPE  i32
//   arg_blocks               in all
//   arg_extent, arg_updates  blocks and updates in a line

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  if (index > arg_blocks) {
    int at = index - arg_blocks - 1;
    return from_int(over_updates(at) * arg_updates + clamp(to_int(order[at]), 0, arg_updates - 1));
  }
  int line = over_extent(index);
  int place = index - line * arg_extent;
  int low = line * arg_updates;
  int high = index == arg_blocks ? low : low + arg_updates;
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    bool before = to_int(places[middle]) < place;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return from_int(low);
}

#include "generate.inc"

// For tensorop 0.3
