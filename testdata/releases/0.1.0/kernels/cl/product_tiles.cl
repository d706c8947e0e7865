// A tile of a matrix product, through local memory. A work item sums OWN_ROWS x OWN_COLUMNS outputs, in
// blocks of 4 x 4 that are spread evenly over the tile. While one slice is summed, the next waits in
// registers.
//
// A slice is held as blocks of four lines by four depths, each four chunks as they were read: so a chunk is
// a line of its block with ALONG, and otherwise a depth.

#include "product_factors.cl"

#define ACROSS (TILE_COLUMNS / OWN_COLUMNS)
#define DOWN (TILE_ROWS / OWN_ROWS)
// One more in a row spreads the stores over the banks.
#define PITCH(side) (LINES(side) / 4 + 1)
#define SLICE_START(side) ((side) == A ? 0 : TILE_DEPTH * PITCH(A))
#define STAGE_CHUNKS (TILE_DEPTH * (PITCH(A) + PITCH(B)))

#ifdef FLOAT64
typedef double4 Real4;
typedef double4 Stored;
#else
typedef float4 Real4;
typedef A_UNIT Stored;
#endif

INLINE Real4 converted(Stored stored) {
#if INPUT_BYTES == 2
  return (Real4)(VALUE(stored.x & 0xffffu), VALUE(stored.x >> 16), VALUE(stored.y & 0xffffu),
                 VALUE(stored.y >> 16));
#elif INPUT_BYTES == 4
  return as_float4(stored);
#else
  return stored;
#endif
}

INLINE Real part_of(Real4 four, int i) {
  return i == 0 ? four.x : i == 1 ? four.y : i == 2 ? four.z : four.w;
}

INLINE void fetch_slice(global const Stored* factor, Tile tile, const Cursor* cursors, int side, int depth,
                        Stored* waiting, Arguments args) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    uint index;
    waiting[i] = fetches(side) & find_chunk(tile, cursors[i], side, i, depth, &index, args) ? factor[index]
                                                                                            : (Stored)(0);
  }
}

INLINE void store_slice(local Real4* stage, int side, const Stored* waiting) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    const uint row = slice_row(side, i);
    const uint column = slice_column(side);
    const uint place =
        ALONG(side) ? (column * 4 + row % 4) * PITCH(side) + row / 4 : row * PITCH(side) + column;
    if (fetches(side)) stage[SLICE_START(side) + place] = converted(waiting[i]);
  }
}

// One depth of a block's four lines.
INLINE Real4 at_depth(const Real4* block, int side, int depth) {
  if (!ALONG(side)) return block[depth];
  return (Real4)(part_of(block[0], depth), part_of(block[1], depth), part_of(block[2], depth),
                 part_of(block[3], depth));
}

INLINE void sum_slice(local const Real4* stage, int x, int y, Real4 sums[OWN_ROWS][OWN_COLUMNS / 4]) {
  UNROLL for (int first = 0; first < TILE_DEPTH; first += 4) {
    Real4 a[OWN_ROWS];
    Real4 b[OWN_COLUMNS];
    UNROLL for (int i = 0; i < OWN_ROWS; ++i) a[i] = stage[(first + i % 4) * PITCH(A) + y + i / 4 * DOWN];
    UNROLL for (int i = 0; i < OWN_COLUMNS; ++i) {
      b[i] = stage[SLICE_START(B) + (first + i % 4) * PITCH(B) + x + i / 4 * ACROSS];
    }
    UNROLL for (int depth = 0; depth < 4; ++depth) {
      UNROLL for (int row = 0; row < OWN_ROWS; ++row) {
        const Real left = part_of(at_depth(a + row / 4 * 4, A, depth), row % 4);
        UNROLL for (int i = 0; i < OWN_COLUMNS / 4; ++i) sums[row][i] += left * at_depth(b + 4 * i, B, depth);
      }
    }
  }
}

KERNEL product_tiles(global void* restrict output, global const Stored* restrict a,
                     global const Stored* restrict b, ADDEND_PARAMETER Arguments args) {
  local Real4 stages[2 * STAGE_CHUNKS];
  const Tile tile = own_tile(args);
  const int x = (uint)get_local_id(0) % ACROSS;
  const int y = (uint)get_local_id(0) / ACROSS;
  Cursor cursors[2][MOST_FETCHES];
  UNROLL for (int i = 0; i < FETCHES(A); ++i) cursors[A][i] = make_cursor(tile, A, i, args);
  UNROLL for (int i = 0; i < FETCHES(B); ++i) cursors[B][i] = make_cursor(tile, B, i, args);

  Real4 sums[OWN_ROWS][OWN_COLUMNS / 4];
  UNROLL for (int i = 0; i < OWN_ROWS * OWN_COLUMNS / 4; ++i) sums[i % OWN_ROWS][i / OWN_ROWS] = 0;
  Stored waiting[2][MOST_FETCHES];
  fetch_slice(a, tile, cursors[A], A, tile.first_depth, waiting[A], args);
  fetch_slice(b, tile, cursors[B], B, tile.first_depth, waiting[B], args);
  int stage = 0;
  for (int depth = tile.first_depth; depth < tile.end_depth; depth += TILE_DEPTH) {
    store_slice(stages + stage, A, waiting[A]);
    store_slice(stages + stage, B, waiting[B]);
    fetch_slice(a, tile, cursors[A], A, depth + TILE_DEPTH, waiting[A], args);
    fetch_slice(b, tile, cursors[B], B, depth + TILE_DEPTH, waiting[B], args);
    barrier(CLK_LOCAL_MEM_FENCE);
    sum_slice(stages + stage, x, y, sums);
    stage = STAGE_CHUNKS - stage;
  }

  UNROLL for (int row = 0; row < OWN_ROWS; ++row) {
    UNROLL for (int i = 0; i < OWN_COLUMNS; i += OUTPUT_LANES) {
      Real chunk[OUTPUT_LANES];
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) chunk[lane] =
          part_of(sums[row][i / 4], i % 4 + lane);
      store_sums(output, ADDEND_ARGUMENT tile.starts, tile.part,
                 tile.row + (y + row / 4 * DOWN) * 4 + row % 4,
                 tile.column + (x + i / 4 * ACROSS) * 4 + i % 4, chunk, args);
    }
  }
}
