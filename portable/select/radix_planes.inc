// The entries of a radix sort, which takes 8 bits of the keys in each pass, from the lowest up. `planes` has two sides
// that take turns, and in each a plane for every word of an entry. A pass is left out where its digit is the same in all
// keys, which flags before the planes say. A group takes a tile of one row. It comes after entries.inc.
//
// From the host:
//   ITEMS, FLAG_WORDS      entries that a work item takes; the room for the flags
//   arg_tasks, arg_tiles   tiles in all, and in a row
//   arg_entries            in all rows, and so in a plane
//   arg_pass               counted from 0; the number of passes after the last

#define TILE (GROUP_SIZE * ITEMS)
#define DIGITS 256
#define PASSES BYTES_OF(DATA_TYPE)
#define VARIES(pass) planes[pass]

RECORD(Tile) {
  int row;
  int number;
  int start;  // In a plane.
  int size;
};

INLINE Tile tile_of(CONTEXT int group) {
  int task = min(group, arg_tasks - 1);
  Tile tile;
  tile.row = over_tiles(task);
  tile.number = task - tile.row * arg_tiles;
  tile.start = tile.row * arg_length + tile.number * TILE;
  tile.size = group < arg_tasks ? min(TILE, arg_length - tile.number * TILE) : 0;
  return tile;
}

// A key ends at the top of its entry's last word.
INLINE int digit_word(int pass) {
  return (4 * ENTRY_WORDS - PASSES + pass) >> 2;
}

INLINE int digit_in(uint word, int pass) {
  return to_int(word >> (8 * ((4 * ENTRY_WORDS - PASSES + pass) & 3)) & 255u);
}

// The side that holds the entries before this pass.
INLINE int current_side(CONTEXT int pass) {
  uint turns = 0u;
  UNROLL for (int earlier = 0; earlier < PASSES; ++earlier) turns += earlier < pass ? VARIES(earlier) : 0u;
  return to_int(turns & 1u);
}

// A word that is the same in all keys of a row stays on the first side.
INLINE bool moves(CONTEXT int word) {
  uint varied = word == 0 ? 1u : 0u;
  UNROLL for (int pass = 0; pass < PASSES; ++pass) varied |= digit_word(pass) == word ? VARIES(pass) : 0u;
  return varied != 0u;
}

#define PLANE_START(side, word) (FLAG_WORDS + ((side) * ENTRY_WORDS + (word)) * arg_entries)
// Of `counts`, which is [rows, DIGITS, tiles].
#define COUNT_PLACE(row, digit, tile) (((row) * DIGITS + (digit)) * arg_tiles + (tile))

// For tensorop 0.3
