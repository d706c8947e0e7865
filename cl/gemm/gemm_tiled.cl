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
// From the host:
//   THREAD_M, THREAD_N  the thread tile; multiples of 4
//   STAGES              2: local memory is double-buffered
//   A_UNIT, B_UNIT      the type of a chunk of each operand

#include "gemm_operands.cl"

#define THREADS_N (TILE_N / THREAD_N)
#define THREADS_M (TILE_M / THREAD_M)
// One more in a row spreads the stores over the banks.
#define PITCH(operand) (TILE_MN(operand) / 4 + 1)
#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * PITCH(A))
#define STAGE_CHUNKS (TILE_K * (PITCH(A) + PITCH(B)))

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

INLINE void prefetch_k_tile(global const Stored* source, Tile tile, const Cursor* cursors, int operand, int k,
                            Stored* prefetched, Arguments args) {
  UNROLL for (int i = 0; i < FETCHES(operand); ++i) {
    uint index;
    prefetched[i] = fetches(operand) & find_chunk(tile, cursors[i], operand, i, k, &index, args)
                        ? source[index]
                        : (Stored)(0);
  }
}

INLINE void store_k_tile(local Real4* stage, int operand, const Stored* prefetched) {
  UNROLL for (int i = 0; i < FETCHES(operand); ++i) {
    const uint row = k_tile_row(operand, i);
    const uint column = k_tile_column(operand);
    const uint place =
        K_MAJOR(operand) ? (column * 4 + row % 4) * PITCH(operand) + row / 4 : row * PITCH(operand) + column;
    if (fetches(operand)) stage[K_TILE_START(operand) + place] = converted(prefetched[i]);
  }
}

// One k of a block's four rows of A or columns of B.
INLINE Real4 at_k(const Real4* block, int operand, int k) {
  if (!K_MAJOR(operand)) return block[k];
  return (Real4)(part_of(block[0], k), part_of(block[1], k), part_of(block[2], k), part_of(block[3], k));
}

INLINE void multiply_k_tile(local const Real4* stage, int x, int y, Real4 sums[THREAD_M][THREAD_N / 4]) {
  UNROLL for (int first = 0; first < TILE_K; first += 4) {
    Real4 a[THREAD_M];
    Real4 b[THREAD_N];
    UNROLL for (int i = 0; i < THREAD_M; ++i) a[i] =
        stage[(first + i % 4) * PITCH(A) + y + i / 4 * THREADS_M];
    UNROLL for (int i = 0; i < THREAD_N; ++i) {
      b[i] = stage[K_TILE_START(B) + (first + i % 4) * PITCH(B) + x + i / 4 * THREADS_N];
    }
    UNROLL for (int k = 0; k < 4; ++k) {
      UNROLL for (int row = 0; row < THREAD_M; ++row) {
        const Real left = part_of(at_k(a + row / 4 * 4, A, k), row % 4);
        UNROLL for (int i = 0; i < THREAD_N / 4; ++i) sums[row][i] += left * at_k(b + 4 * i, B, k);
      }
    }
  }
}

KERNEL gemm_tiled(global void* restrict output, global const Stored* restrict a,
                  global const Stored* restrict b, C_PARAMETER Arguments args) {
  local Real4 stages[2 * STAGE_CHUNKS];
  const Tile tile = group_tile(args);
  const int x = (uint)get_local_id(0) % THREADS_N;
  const int y = (uint)get_local_id(0) / THREADS_N;
  Cursor cursors[2][MOST_FETCHES];
  UNROLL for (int i = 0; i < FETCHES(A); ++i) cursors[A][i] = make_cursor(tile, A, i, args);
  UNROLL for (int i = 0; i < FETCHES(B); ++i) cursors[B][i] = make_cursor(tile, B, i, args);

  Real4 sums[THREAD_M][THREAD_N / 4];
  UNROLL for (int i = 0; i < THREAD_M * THREAD_N / 4; ++i) sums[i % THREAD_M][i / THREAD_M] = 0;
  Stored prefetched[2][MOST_FETCHES];
  prefetch_k_tile(a, tile, cursors[A], A, tile.k_begin, prefetched[A], args);
  prefetch_k_tile(b, tile, cursors[B], B, tile.k_begin, prefetched[B], args);
  int stage = 0;
  // The GEMM main loop, double-buffered: a K tile is multiplied while the next is prefetched.
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    store_k_tile(stages + stage, A, prefetched[A]);
    store_k_tile(stages + stage, B, prefetched[B]);
    prefetch_k_tile(a, tile, cursors[A], A, k + TILE_K, prefetched[A], args);
    prefetch_k_tile(b, tile, cursors[B], B, k + TILE_K, prefetched[B], args);
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply_k_tile(stages + stage, x, y, sums);
    stage = STAGE_CHUNKS - stage;
  }

  // The epilogue.
  UNROLL for (int row = 0; row < THREAD_M; ++row) {
    UNROLL for (int i = 0; i < THREAD_N; i += OUTPUT_LANES) {
      Real chunk[OUTPUT_LANES];
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) chunk[lane] =
          part_of(sums[row][i / 4], i % 4 + lane);
      store_sums(output, C_ARGUMENT tile.starts, tile.split,
                 tile.row + (y + row / 4 * THREADS_M) * 4 + row % 4,
                 tile.column + (x + i / 4 * THREADS_N) * 4 + i % 4, chunk, args);
    }
  }
}

// For tensorop 0.3
