// gemm_tiled with one stage, for a GPU with few registers. A work item sums one block of 4 x 4, fetches one
// chunk of each operand, and holds nothing else for long: no prefetch, and the operands of one k only.

// `k_tiles` has a row for each k of A, and then of B. The mark comes last.
#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * TILE_M)
#define MARK k_tiles[TILE_K * (TILE_M + TILE_N)]

INLINE void copy_chunk(CONTEXT Tile tile, Cursor cursor, int operand, int k) {
  if (!fetches(operand)) return;
  Real4 chunk = converted(fetch_chunk(PASS tile, cursor, operand, 0, k));
  int row = k_tile_row(operand, 0);
  int column = 4 * k_tile_column(operand);
  int first = ON(K_MAJOR(operand)) ? column * TILE_MN(operand) + row : row * TILE_MN(operand) + column;
  int apart = ON(K_MAJOR(operand)) ? TILE_MN(operand) : 1;
  UNROLL for (int lane = 0; lane < 4; ++lane) k_tiles[K_TILE_START(operand) + first + lane * apart] = part_of(chunk, lane);
#ifdef CAREFUL_PRODUCTS
  if (saw_subnormal(four_watched(NEW_WATCH, chunk))) MARK = MARK_OF(tile, k);
#endif
}

INLINE Real4 four_at(CONTEXT int first) {
  return make_real4(k_tiles[first], k_tiles[first + 1], k_tiles[first + 2], k_tiles[first + 3]);
}

// Worked out where they are used, so that they hold no register meanwhile.
#define OWN_ROW (4 * divide_by_constant(local_id(), THREADS_N))
#define OWN_COLUMN (4 * modulo_constant(local_id(), THREADS_N))

INLINE void work(CONTEXT int group, int item) {
  Tile tile = group_tile(PASS group);
  Cursor a_cursor = make_cursor(PASS tile, A, 0);
  Cursor b_cursor = make_cursor(PASS tile, B, 0);
  Block sums = block_of(NO_REALS, NO_REALS, NO_REALS, NO_REALS);
#ifdef CAREFUL_PRODUCTS
  if (item == 0) MARK = 0.0f;
  SYNCHRONIZE();
#endif
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    copy_chunk(PASS tile, a_cursor, A, k);
    copy_chunk(PASS tile, b_cursor, B, k);
    SYNCHRONIZE();
#ifdef CAREFUL_PRODUCTS
    if (MARK == MARK_OF(tile, k)) {
      NO_UNROLL for (int i = OPAQUE_ZERO; i < TILE_K; ++i) {
        Real4 b = four_at(PASS K_TILE_START(B) + i * TILE_N + OWN_COLUMN);
        sums = plus_careful_outer_product(sums, four_at(PASS i * TILE_M + OWN_ROW), b);
      }
    } else
#endif
    // Were it unrolled, the compiler would load several k ahead.
    NO_UNROLL for (int i = OPAQUE_ZERO; i < TILE_K; ++i) {
      Real4 b = four_at(PASS K_TILE_START(B) + i * TILE_N + OWN_COLUMN);
      sums = plus_outer_product(sums, four_at(PASS i * TILE_M + OWN_ROW), b);
    }
    SYNCHRONIZE();
  }
  UNROLL for (int row = 0; row < 4; ++row) store_block_row(PASS tile, OWN_ROW, OWN_COLUMN, sums, row);
}

// For tensorop 0.3
