// Applies a linked formula that is long, or has operands, while the tensor cores work on the next tile. A
// warp leaves its 16 rows of results, a strip, in its epilogue buffer. After each K tile that it has started,
// it takes one piece of the strip through the formula to the output.
//
//    tensor cores   | tile 0          |    | tile 1                      |    |
//    warp                             |fill| piece 0 | piece 1 | piece 2 |fill| piece 0 ...
//
// Neighbouring lanes take neighbouring chunks of a row, which match those of the operands.

#ifdef LINKS_STORES
#define ROW_CHUNKS (TILE_N / OUTPUT_LANES)
#define STRIP_STORES (ROW_CHUNKS / 2)
// A piece is as short as leaves enough loads in flight, or enough elements to compute side by side.
#ifdef INPUTS
#define MOST_STORES (INPUTS < 4 ? 4 / INPUTS : 1)
#else
#define MOST_STORES (OUTPUT_LANES > 1 ? 8 / OUTPUT_LANES : 4)
#endif
#define PIECES ((STRIP_STORES + MOST_STORES - 1) / MOST_STORES)
#define PIECE_STORES ((STRIP_STORES + PIECES - 1) / PIECES)

typedef struct {
  uint start;  // In local memory.
  int pieces_left;
  Place own_row;  // In the output, of row lane_id() % 16.
  int column;
  int chunks[PIECE_STORES];  // Of the output, for the next piece; negative outside it.
  FormulaInputs operands[PIECE_STORES];
} Strip;

// A lane's column and row. Those after the last store's are the last store's.
INLINE uint2 in_strip(int store) {
  const uint chunk = min(store, STRIP_STORES - 1) * 32 + lane_id();
  return (uint2)(chunk % ROW_CHUNKS * OUTPUT_LANES, chunk / ROW_CHUNKS);
}

INLINE void fetch_for_store(CONTEXT Strip* strip, int piece, int i) {
  const int store = piece * PIECE_STORES + i;
  const uint2 at = in_strip(store);
  const Place row = {from_lane(strip->own_row.offset, at.y), from_lane(strip->own_row.bits, at.y)};
  const Place column = place_of(COLUMNS(OUTPUT), strip->column + at.x, args);
  const bool is_stored = store < STRIP_STORES && !outside(row, column);
  strip->chunks[i] = is_stored ? (uint)(row.offset + column.offset) / OUTPUT_LANES : -1;
  strip->operands[i] = fetch_operands(PASS max(strip->chunks[i], 0));
}

INLINE void fetch_first_piece(CONTEXT Strip* strip, Tile tile, int first_row) {
  strip->own_row = row_of(OUTPUT, tile, first_row + lane_id() % 16, args);
  strip->column = tile.column;
  UNROLL for (int i = 0; i < PIECE_STORES; ++i) fetch_for_store(PASS strip, 0, i);
}

INLINE void store_piece(CONTEXT Strip* strip) {
  const int piece = PIECES - strip->pieces_left--;
  uint4 results[PIECE_STORES];
  UNROLL for (int i = 0; i < PIECE_STORES; ++i) {
    const uint2 at = in_strip(piece * PIECE_STORES + i);
    const uint byte = at.x * OUTPUT_BYTES;
    results[i] = load_local(
        strip->start + byte / 128 * SUBTILE_BYTES + swizzled(128 * at.y + byte % 128, 128), OUTPUT_CHUNK);
  }
  UNROLL for (int i = 0; i < PIECE_STORES; ++i) {
    const int chunk = strip->chunks[i];
    const uint4 linked = linked_chunk(PASS strip->operands[i], max(chunk, 0), results[i]);
    if (PIECES > 1) fetch_for_store(PASS strip, piece + 1, i);
    store_unless(output + (ulong)(uint)chunk * RESULT_CHUNK, chunk < 0, linked, RESULT_CHUNK);
  }
}

INLINE void store_next_piece(CONTEXT Strip* strip) {
  if (strip->pieces_left > 0) store_piece(PASS strip);
}

INLINE void store_all_pieces(CONTEXT Strip* strip) {
  NO_UNROLL while (strip->pieces_left > 0) store_piece(PASS strip);
}

// Before the main loop. The operands that are as large as the output are brought from memory meanwhile.
INLINE void expect_strip(CONTEXT Strip* strip, Tile tile, int first_row, bool is_first) {
  if (is_first) fetch_first_piece(PASS strip, tile, first_row);
#ifdef INPUTS
  const Place row = row_of(OUTPUT, tile, first_row + lane_id() % 16, args);
  UNROLL for (int first = 0; first < TILE_N; first += 2 * SUBTILE_COLUMNS) {
    const int x = first + lane_id() / 16 * SUBTILE_COLUMNS;
    const Place column = place_of(COLUMNS(OUTPUT), tile.column + x, args);
    UNROLL for (int i = 0; i < INPUTS; ++i) {
      if (OPERAND_ACCESS(i) == AS_DENSE && x < TILE_N && !outside(row, column))
        prefetch_to_l2(address_of(NTH_INPUT(i, ADDRESS_OF, 0, 0), row, column, OPERAND_BYTES(i)));
    }
  }
#endif
}

INLINE void fill_strip(CONTEXT Strip* strip, const float* sums, const uint* bias, Tile tile, int first_row,
                       bool is_first) {
  store_all_pieces(PASS strip);
  if (!is_first) fetch_first_piece(PASS strip, tile, first_row);
  warp_barrier();
  UNROLL for (int i = 0; i < SUBTILES; ++i)
      fill_from(PASS sums, bias, tile, first_row, i * SUBTILE_COLUMNS, strip->start + i * SUBTILE_BYTES);
  warp_barrier();
  strip->pieces_left = PIECES;
  // Sums that are taken again are stored over these.
  if (SPLITS_F32) store_all_pieces(PASS strip);
}
#else
typedef struct {
  uint start;
} Strip;

INLINE void store_next_piece(CONTEXT Strip* strip) {}
#endif

// For tensorop 0.3
