// One pass of a radix sort: moves each entry to its digit's place on the other side, and keeps equal ones in order.
// `counts` has the running sums of each digit's counts over the tiles of its row.
//
// A team of 32 work items ranks one stretch of the tile, 32 entries a round. Each sets its bit in its digit's mask, which
// then says how many equal ones come before it. The tile is put in order in local memory, so that it is written in runs.

#include "elements.inc"
#include "entries.inc"
#include "radix_planes.inc"
#include "counts.inc"

#define TEAMS (GROUP_SIZE / 32)
#define OWN_DIGITS (SCANS / 2)
// In `scratch`. A plane of the tile later takes the room of the masks.
#define MASK(round, team, digit) scratch[(((round) & 1) * TEAMS + (team)) * DIGITS + (digit)]
#define SEEN(team, digit) scratch[(2 * TEAMS + (team)) * DIGITS + (digit)]
#define SHIFT(digit) scratch[3 * TEAMS * DIGITS + (digit)]

INLINE void load_plane(CONTEXT Tile tile, int start, int first, OUT_ARRAY(uint, words, ITEMS)) {
  UNROLL for (int i = 0; i < ITEMS; ++i) words[i] = planes[start + tile.start + (first + 32 * i < tile.size ? first + 32 * i : 0)];
}

// Turns SEEN into where each team's entries of a digit begin in the tile, and SHIFT into how far they are to move from there.
INLINE void find_starts(CONTEXT Tile tile, int item) {
  uint sums[SCANS];
  uint in_tile[OWN_DIGITS];
  UNROLL for (int i = 0; i < OWN_DIGITS; ++i) {
    int digit = i * GROUP_SIZE + item;
    in_tile[i] = 0u;
    UNROLL for (int team = 0; team < TEAMS; ++team) in_tile[i] += SEEN(team, digit);
    sums[i] = in_tile[i];
    sums[OWN_DIGITS + i] = counts[COUNT_PLACE(tile.row, digit, arg_tiles - 1)];
  }
  scan_group(PASS sums, 0u);
  UNROLL for (int i = 0; i < OWN_DIGITS; ++i) {
    int digit = i * GROUP_SIZE + item;
    uint earlier_tiles = counts[COUNT_PLACE(tile.row, digit, tile.number)] - in_tile[i];
    // The row's counts were summed on from those of the tile.
    SHIFT(digit) = sums[OWN_DIGITS + i] - to_uint(tile.size) + earlier_tiles - sums[i];
    UNROLL for (int team = 0; team < TEAMS; ++team) {
      uint seen = SEEN(team, digit);
      SEEN(team, digit) = sums[i];
      sums[i] += seen;
    }
  }
  SYNCHRONIZE();
}

INLINE void work(CONTEXT int group, int item) {
  if (VARIES(arg_pass) == 0u) return;
  Tile tile = tile_of(PASS group);
  int side = current_side(PASS arg_pass);
  int team = item >> 5;
  uint own_bit = 1u << (item & 31);
  int first = team * 32 * ITEMS + (item & 31);
  uint words[ITEMS];
  load_plane(PASS tile, PLANE_START(side, digit_word(arg_pass)), first, words);
  for (int i = item; i < 3 * TEAMS * DIGITS; i += GROUP_SIZE) scratch[i] = 0u;
  SYNCHRONIZE();

  int ranks[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    int digit = digit_in(words[i], arg_pass);
    bool is_entry = first + 32 * i < tile.size;
    if (is_entry) LOCAL_ADD(MASK(i, team, digit), own_bit);
    SYNCHRONIZE();
    uint equals = MASK(i, team, digit);
    ranks[i] = to_int(SEEN(team, digit) + count_bits(equals & (own_bit - 1u)));
    SYNCHRONIZE();
    if (is_entry && equals >> (item & 31) == 1u) {
      SEEN(team, digit) = to_uint(ranks[i] + 1);
      MASK(i, team, digit) = 0u;
    }
  }
  SYNCHRONIZE();
  find_starts(PASS tile, item);
  UNROLL for (int i = 0; i < ITEMS; ++i) ranks[i] += to_int(SEEN(team, digit_in(words[i], arg_pass)));

  // The digit's plane comes first, since it says where the entries go.
  int targets[ITEMS];
  UNROLL for (int turn = 0; turn < ENTRY_WORDS; ++turn) {
    int word = modulo_constant(digit_word(arg_pass) + turn, ENTRY_WORDS);
    int next = modulo_constant(word + 1, ENTRY_WORDS);
    int size = moves(PASS word) ? tile.size : 0;
    UNROLL for (int i = 0; i < ITEMS; ++i) {
      if (first + 32 * i < size) scratch[ranks[i]] = words[i];
    }
    if (turn + 1 < ENTRY_WORDS && moves(PASS next)) load_plane(PASS tile, PLANE_START(side, next), first, words);
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < ITEMS; ++i) {
      int place = i * GROUP_SIZE + item;
      uint moved = scratch[place];
      if (turn == 0) targets[i] = tile.row * arg_length + to_int(SHIFT(digit_in(moved, arg_pass)) + to_uint(place));
      if (place < size) planes[PLANE_START(1 - side, word) + targets[i]] = moved;
    }
    SYNCHRONIZE();
  }
}

// For tensorop 0.3
