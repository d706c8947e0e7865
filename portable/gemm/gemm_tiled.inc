// A tiled GEMM for any device. A group computes a TILE_M x TILE_N tile of the output, one K tile at a time
// through local memory, with a register prefetch of the next. A work item sums a thread tile of THREAD_M x
// THREAD_N outputs, in blocks of 4 x 4 that are spread evenly over the tile.
//
//                     B: TILE_K x TILE_N
//                     +-----------------+
//    A: TILE_M x      +-----------------+
//       TILE_K  +--+  | #       #       |   # the blocks of one work item
//               |  |  |                 |
//               |  |  | #       #       |
//               +--+  +-----------------+
//
// Local memory holds a K tile as blocks of 4 x 4, each four chunks as they were read: so a chunk runs along K
// if the operand is K-major, and otherwise along M or N.
//
// A group that has fetched a subnormal sums its tile a second time, with care.
//
// From the host:
//   FACTOR_TYPE         that of A and B
//   THREAD_M, THREAD_N  the thread tile; multiples of 4
//   STAGES              2 if local memory is double-buffered; 1 for the main loop of gemm_lean
//   WEIGHT_BITS         defined if B is quantised in blocks, and is decoded on its way to local memory
//   Stored              the type of a chunk of either operand

#include "gemm_operands.inc"
#include "subnormal_factors.inc"
#ifdef WEIGHT_BITS
#include "block_weights.inc"
#endif

#define THREADS_N (TILE_N / THREAD_N)
#define THREADS_M (TILE_M / THREAD_M)

// Where loads are not predicated, one that is not wanted reads the first chunk. That is put to zero only when
// it is used, since the work item would otherwise wait for each load at once.
RECORD(Fetched) {
  Stored chunk;
  bool wanted;
#ifdef WEIGHT_BITS
  bool is_coded;
  Coded coded;
#endif
};

INLINE Fetched fetch_chunk(CONTEXT Tile tile, Cursor cursor, int operand, int fetch, int k) {
  ChunkPlace found = find_chunk(PASS tile, cursor, operand, fetch, k);
  Fetched fetched;
  fetched.wanted = BOTH(found.inside, fetches(operand));
  fetched.chunk = MAKE(Stored)(0);
  uint index = PREDICATED_LOADS || fetched.wanted ? found.index : 0u;
#ifdef WEIGHT_BITS
  fetched.is_coded = operand == B;
  fetched.coded = no_weights();
  if (operand == B) {
    index = fetched.wanted ? index : 0u;
    int column = over_blocks(to_int(index) >> (arg_block_shift - 2));
    fetched.coded = with_block(PASS LOAD_CHUNK(b_matrix, to_int(index), WEIGHT_BITS / 2), column,
                               LANES * (to_int(index) - column * arg_pitch(B)));
  } else if (!PREDICATED_LOADS || fetched.wanted) {
    fetched.chunk = a_matrix[index];
  }
#else
  if (!PREDICATED_LOADS || fetched.wanted) fetched.chunk = operand == A ? a_matrix[index] : b_matrix[index];
#endif
  return fetched;
}

INLINE Real4 converted(Fetched fetched) {
#ifdef WEIGHT_BITS
  if (fetched.is_coded) {
    float4 codes = centred_codes(fetched.coded.codes.x, ZERO_VALUE(fetched.coded.zero));
    Real scale = VALUE(fetched.coded.scale);
    return fetched.wanted ? codes * scale : make_real4(0.0f, 0.0f, 0.0f, 0.0f);
  }
#endif
  Stored stored = PREDICATED_LOADS || fetched.wanted ? fetched.chunk : MAKE(Stored)(0);
#if INPUT_BYTES == 2
  return make_real4(VALUE(stored.x & 0xffffu), VALUE(stored.x >> 16), VALUE(stored.y & 0xffffu),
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

// 4 x 4 values: the rows of a block of sums, or the four k of a block of an operand.
RECORD(Block) {
  Real4 x;
  Real4 y;
  Real4 z;
  Real4 w;
};

INLINE Block block_of(Real4 x, Real4 y, Real4 z, Real4 w) {
  Block block;
  block.x = x;
  block.y = y;
  block.z = z;
  block.w = w;
  return block;
}

#define NO_REALS make_real4(0.0f, 0.0f, 0.0f, 0.0f)

INLINE Block plus_outer_product(Block sums, Real4 a, Real4 b) {
  return block_of(sums.x + a.x * b, sums.y + a.y * b, sums.z + a.z * b, sums.w + a.w * b);
}

#ifdef CAREFUL_PRODUCTS
INLINE uint four_watched(uint watch, Real4 four) {
  return watched(watched(watched(watched(watch, four.x), four.y), four.z), four.w);
}

INLINE Real4 plus_products(Real4 sums, Real a, Real4 b) {
  return make_real4(plus_product(sums.x, a, b.x), plus_product(sums.y, a, b.y), plus_product(sums.z, a, b.z),
                    plus_product(sums.w, a, b.w));
}

INLINE Block plus_careful_outer_product(Block sums, Real4 a, Real4 b) {
  return block_of(plus_products(sums.x, a.x, b), plus_products(sums.y, a.y, b), plus_products(sums.z, a.z, b),
                  plus_products(sums.w, a.w, b));
}
#else
#define four_watched(watch, four) (watch)
#define plus_careful_outer_product plus_outer_product
#endif

// One of the rows of a block of sums, which begins at `row` and `column` of the tile.
INLINE void store_block_row(CONTEXT Tile tile, int row, int column, Block sums, int own_row) {
  Real4 four = own_row == 0 ? sums.x : own_row == 1 ? sums.y : own_row == 2 ? sums.z : sums.w;
  UNROLL for (int first = 0; first < 4; first += OUTPUT_LANES) {
    Real chunk[OUTPUT_LANES];
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) chunk[lane] = part_of(four, first + lane);
    store_sums(PASS tile.starts, tile.split, tile.row + row + own_row, tile.column + column + first, chunk);
  }
}

#define BLOCKS_DOWN (THREAD_M / 4)
#define BLOCKS_ACROSS (THREAD_N / 4)
#define BLOCKS (BLOCKS_DOWN * BLOCKS_ACROSS)
// Worked out where they are used, so that they hold no register meanwhile.
#define DOWN divide_by_constant(local_id(), THREADS_N)
#define ACROSS modulo_constant(local_id(), THREADS_N)

// Each main loop is sum_k_tiles, which returns its watch of the factors. MARK is a spare word of local memory.
#if STAGES == 1
#include "gemm_lean.inc"
#else
// In `stages`, one more in a row spreads the stores over the banks.
#define PITCH(operand) (TILE_MN(operand) / 4 + 1)
#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * PITCH(A))
#define STAGE_CHUNKS (TILE_K * (PITCH(A) + PITCH(B)))
#define MARK stages[PITCH(A) - 1].x

// NVIDIA's GLSL compiler unrolls a loop only if its bound is constant before any function is inlined.
#define FOR_EACH_FETCH(i, operand) UNROLL for (int i = 0; i < MOST_FETCHES; ++i) if (i < FETCHES(operand))

INLINE void prefetch_k_tile(CONTEXT Tile tile, IN_ARRAY(Cursor, cursors, MOST_FETCHES), int operand, int k,
                            INOUT_ARRAY(Fetched, prefetched, MOST_FETCHES)) {
  FOR_EACH_FETCH(i, operand) prefetched[i] = fetch_chunk(PASS tile, cursors[i], operand, i, k);
}

INLINE uint store_k_tile(CONTEXT int stage, int operand, IN_ARRAY(Fetched, prefetched, MOST_FETCHES), uint watch) {
  FOR_EACH_FETCH(i, operand) {
    int row = k_tile_row(operand, i);
    int column = k_tile_column(operand);
    int place = ON(K_MAJOR(operand)) ? (column * 4 + (row & 3)) * PITCH(operand) + (row >> 2)
                                     : row * PITCH(operand) + column;
    if (fetches(operand)) stages[stage + K_TILE_START(operand) + place] = converted(prefetched[i]);
    watch = four_watched(watch, converted(prefetched[i]));
  }
  return watch;
}

#define ACROSS_ROWS(block, k) make_real4(block.x.k, block.y.k, block.z.k, block.w.k)

INLINE Block load_block(CONTEXT int stage, int operand, int k, int place) {
  int at = stage + K_TILE_START(operand) + k * PITCH(operand) + place;
  Block rows = block_of(stages[at], stages[at + PITCH(operand)], stages[at + 2 * PITCH(operand)],
                        stages[at + 3 * PITCH(operand)]);
  return !ON(K_MAJOR(operand))
             ? rows
             : block_of(ACROSS_ROWS(rows, x), ACROSS_ROWS(rows, y), ACROSS_ROWS(rows, z), ACROSS_ROWS(rows, w));
}

#ifdef CAREFUL_PRODUCTS
// One k of a block. Taking no more at a time needs fewer registers than the main loop has.
INLINE Real4 load_four(CONTEXT int stage, int operand, int k, int place) {
  if (!ON(K_MAJOR(operand))) return stages[stage + K_TILE_START(operand) + k * PITCH(operand) + place];
  int at = stage + K_TILE_START(operand) + (k & ~3) * PITCH(operand) + place;
  return make_real4(part_of(stages[at], k & 3), part_of(stages[at + PITCH(operand)], k & 3),
                    part_of(stages[at + 2 * PITCH(operand)], k & 3), part_of(stages[at + 3 * PITCH(operand)], k & 3));
}

INLINE void multiply_with_care(CONTEXT int stage, int down, int across, INOUT_ARRAY(Block, sums, BLOCKS)) {
  NO_UNROLL for (int k = OPAQUE_ZERO; k < TILE_K; ++k) {
    Real4 b[BLOCKS_ACROSS];
    UNROLL for (int i = 0; i < BLOCKS_ACROSS; ++i) b[i] = load_four(PASS stage, B, k, across + i * THREADS_N);
    UNROLL for (int row = 0; row < BLOCKS_DOWN; ++row) {
      Real4 a = load_four(PASS stage, A, k, down + row * THREADS_M);
      UNROLL for (int i = 0; i < BLOCKS_ACROSS; ++i)
        sums[row * BLOCKS_ACROSS + i] = plus_careful_outer_product(sums[row * BLOCKS_ACROSS + i], a, b[i]);
    }
  }
}
#endif

#define ADD_PRODUCTS_AT(k) \
  UNROLL for (int i = 0; i < BLOCKS; ++i) sums[i] = plus_outer_product(sums[i], a[i / BLOCKS_ACROSS].k, b[i % BLOCKS_ACROSS].k)

INLINE uint sum_k_tiles(CONTEXT Tile tile, bool careful, INOUT_ARRAY(Block, sums, BLOCKS)) {
  int across = ACROSS;
  int down = DOWN;
  Cursor a_cursors[MOST_FETCHES];
  Cursor b_cursors[MOST_FETCHES];
  Fetched a_prefetched[MOST_FETCHES];
  Fetched b_prefetched[MOST_FETCHES];
  UNROLL for (int i = 0; i < MOST_FETCHES; ++i) {
    a_cursors[i] = make_cursor(PASS tile, A, i);
    b_cursors[i] = make_cursor(PASS tile, B, i);
    a_prefetched[i].chunk = b_prefetched[i].chunk = MAKE(Stored)(0);
    a_prefetched[i].wanted = b_prefetched[i].wanted = false;
  }
  prefetch_k_tile(PASS tile, a_cursors, A, tile.k_begin, a_prefetched);
  prefetch_k_tile(PASS tile, b_cursors, B, tile.k_begin, b_prefetched);
  int stage = 0;
  uint watch = NEW_WATCH;
  // The GEMM main loop, double-buffered: a K tile is multiplied while the next is prefetched.
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    watch = store_k_tile(PASS stage, A, a_prefetched, watch);
    watch = store_k_tile(PASS stage, B, b_prefetched, watch);
    prefetch_k_tile(PASS tile, a_cursors, A, k + TILE_K, a_prefetched);
    prefetch_k_tile(PASS tile, b_cursors, B, k + TILE_K, b_prefetched);
    SYNCHRONIZE();
#ifdef CAREFUL_PRODUCTS
    if (careful) {
      multiply_with_care(PASS stage, down, across, sums);
    } else
#endif
    UNROLL for (int first = 0; first < TILE_K; first += 4) {
      Block a[BLOCKS_DOWN];
      Block b[BLOCKS_ACROSS];
      UNROLL for (int i = 0; i < BLOCKS_DOWN; ++i) a[i] = load_block(PASS stage, A, first, down + i * THREADS_M);
      UNROLL for (int i = 0; i < BLOCKS_ACROSS; ++i) b[i] = load_block(PASS stage, B, first, across + i * THREADS_N);
      ADD_PRODUCTS_AT(x);
      ADD_PRODUCTS_AT(y);
      ADD_PRODUCTS_AT(z);
      ADD_PRODUCTS_AT(w);
    }
    stage = STAGE_CHUNKS - stage;
  }
  return watch;
}
#endif

// Row by row, since Rusticl 25 can lose a constant record that is assigned to an array's first element.
#define CLEAR_SUMS() UNROLL for (int i = 0; i < BLOCKS; ++i) sums[i].x = sums[i].y = sums[i].z = sums[i].w = NO_REALS

INLINE void work(CONTEXT int group, int item) {
  Tile tile = group_tile(PASS group);
  Block sums[BLOCKS];
  CLEAR_SUMS();
#ifdef CAREFUL_PRODUCTS
  if (item == 0) MARK = 0.0f;
#endif
  uint watch = sum_k_tiles(PASS tile, false, sums);
#ifdef CAREFUL_PRODUCTS
  if (saw_subnormal(watch)) MARK = 1.0f;
  SYNCHRONIZE();
  if (MARK != 0.0f) {
    CLEAR_SUMS();
    // The tile is worked out anew, or the first loop would keep its places in registers.
    sum_k_tiles(PASS group_tile(PASS group + OPAQUE_ZERO), true, sums);
  }
#endif

  // The epilogue.
  UNROLL for (int row = 0; row < THREAD_M; ++row) {
    UNROLL for (int i = 0; i < BLOCKS_ACROSS; ++i) {
      store_block_row(PASS tile, (DOWN + row / 4 * THREADS_M) * 4, (ACROSS + i * THREADS_N) * 4,
                      sums[row / 4 * BLOCKS_ACROSS + i], row % 4);
    }
  }
}

// For tensorop 0.3
