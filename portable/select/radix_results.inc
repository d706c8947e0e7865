// Ends a radix sort: writes the first entries of each row as values and indices.

#include "elements.inc"
#include "sorted_runs.inc"
#include "radix_planes.inc"

INLINE void work(CONTEXT int group, int item) {
  Tile tile = tile_of(PASS group);
  int side = current_side(PASS arg_pass);
  int middle = PLANE_START(moves(PASS ENTRY_WORDS / 2) ? side : 0, ENTRY_WORDS / 2);
  int last = PLANE_START(moves(PASS ENTRY_WORDS - 1) ? side : 0, ENTRY_WORDS - 1);
  UNROLL_BY_4 for (int place = item; place < min(tile.size, arg_keep - tile.number * TILE); place += GROUP_SIZE) {
    int at = tile.start + place;
    uint4 words = make_uint4(planes[PLANE_START(side, 0) + at], planes[middle + at], planes[last + at], 0u);
    put_entry(PASS tile.row, tile.number * TILE + place, entry_from(words));
  }
}

// For tensorop 0.3
