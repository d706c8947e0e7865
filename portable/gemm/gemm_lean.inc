// gemm_tiled with one stage, for a GPU with few registers. A work item sums one block of 4 x 4, fetches one
// chunk of each operand, and holds nothing else for long: no prefetch, and the operands of one k only.

// `k_tiles` has a row for each k of A, and then of B. The mark comes last.
#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * TILE_M)
#define MARK k_tiles[TILE_K * (TILE_M + TILE_N)]

INLINE uint copy_chunk(CONTEXT Tile tile, Cursor cursor, int operand, int k, uint watch) {
  if (!fetches(operand)) return watch;
  Real4 chunk = converted(fetch_chunk(PASS tile, cursor, operand, 0, k));
  int row = k_tile_row(operand, 0);
  int column = 4 * k_tile_column(operand);
  int first = ON(K_MAJOR(operand)) ? column * TILE_MN(operand) + row : row * TILE_MN(operand) + column;
  int apart = ON(K_MAJOR(operand)) ? TILE_MN(operand) : 1;
  UNROLL for (int lane = 0; lane < 4; ++lane) k_tiles[K_TILE_START(operand) + first + lane * apart] = part_of(chunk, lane);
  return four_watched(watch, chunk);
}

INLINE Real4 four_at(CONTEXT int first) {
  return make_real4(k_tiles[first], k_tiles[first + 1], k_tiles[first + 2], k_tiles[first + 3]);
}

INLINE uint sum_k_tiles(CONTEXT Tile tile, bool careful, INOUT_ARRAY(Block, sums, 1)) {
  Cursor a_cursor = make_cursor(PASS tile, A, 0);
  Cursor b_cursor = make_cursor(PASS tile, B, 0);
  uint watch = NEW_WATCH;
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    watch = copy_chunk(PASS tile, a_cursor, A, k, watch);
    watch = copy_chunk(PASS tile, b_cursor, B, k, watch);
    SYNCHRONIZE();
    // Were it unrolled, the compiler would load several k ahead.
    NO_UNROLL for (int i = OPAQUE_ZERO; i < TILE_K; ++i) {
      Real4 b = four_at(PASS K_TILE_START(B) + i * TILE_N + 4 * ACROSS);
      Real4 a = four_at(PASS i * TILE_M + 4 * DOWN);
      sums[0] = careful ? plus_careful_outer_product(sums[0], a, b) : plus_outer_product(sums[0], a, b);
    }
    SYNCHRONIZE();
  }
  return watch;
}

// For tensorop 0.3
