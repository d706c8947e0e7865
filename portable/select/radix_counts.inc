// Counts each digit in each tile, for one pass of a radix sort.

#include "elements.inc"
#include "entries.inc"
#include "radix_planes.inc"

INLINE void work(CONTEXT int group, int item) {
  if (VARIES(arg_pass) == 0u) return;
  Tile tile = tile_of(PASS group);
  int start = PLANE_START(current_side(PASS arg_pass), digit_word(arg_pass)) + tile.start;
  uint words[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) words[i] = planes[start + (i * GROUP_SIZE + item < tile.size ? i * GROUP_SIZE + item : 0)];
  for (int digit = item; digit < DIGITS; digit += GROUP_SIZE) scratch[digit] = 0u;
  SYNCHRONIZE();
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    if (i * GROUP_SIZE + item < tile.size) LOCAL_ADD(scratch[digit_in(words[i], arg_pass)], 1u);
  }
  SYNCHRONIZE();
  for (int digit = item; digit < DIGITS && tile.size > 0; digit += GROUP_SIZE) counts[COUNT_PLACE(tile.row, digit, tile.number)] = scratch[digit];
}

// For tensorop 0.3
