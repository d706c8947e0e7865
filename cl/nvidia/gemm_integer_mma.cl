// A GEMM of 8-bit integers on NVIDIA's tensor cores. A group computes a TILE_M x TILE_N tile of the output,
// and each of its warps a warp tile of WARP_M x WARP_N. K tiles pass through a pipeline of STAGES in local
// memory.
//
//    global --cp.async--> [stage 0][stage 1]... --ldmatrix--> fragments --mma.sync--> sums
//
// ldmatrix transposes only 16-bit elements, so a B whose neighbours lie along N comes as pairs of columns.
// One instruction takes the even columns of a block of 16, and the next the odd ones. The rows of B's K tile
// are permuted on their way in to suit that, in either layout, and a work item ends with four neighbouring
// columns.
//
// From the host:
//   TILE_K, STAGES  the length of a K tile, 64 or 128; K tiles in the pipeline
//   WARP_M, WARP_N  the warp tile; multiples of 16

// Each of these builds on those before it.
#include "elements.inc"

#include "integer_operands.inc"
#include "swizzle.cl"
#include "tensor_cores.cl"
#include "warp_operations.cl"

#define STEPS (TILE_K / 32)
#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / 16)
#define A_WIDTH (TILE_K / 16)
#define B_WIDTH ((B_K_MAJOR ? TILE_K : TILE_N) / 16)
#define B_START (TILE_M * TILE_K)
#define STAGE_BYTES ((TILE_M + TILE_N) * TILE_K)
#define ONES 0x01010101u

INLINE void copy_k_tile(CONTEXT Tile tile, int k, uint stage, uint item) {
  const bool wanted = k < tile.k_end;
  UNROLL for (uint i = 0; i < TILE_M * A_WIDTH; i += GROUP_SIZE) {
    const uint row = i / A_WIDTH + item / A_WIDTH;
    const int first = k + 16 * (item % A_WIDTH);
    copy_async(stage + swizzled_chunk(A_WIDTH, row, item % A_WIDTH),
               (global const uint4*)a + a_chunk(PASS tile, row, first), first < tile.k_end,
               wanted & (TILE_M * A_WIDTH >= GROUP_SIZE || row < TILE_M), false);
  }
  UNROLL for (uint i = 0; i < TILE_N * A_WIDTH; i += GROUP_SIZE) {
    const uint row = i / B_WIDTH + item / B_WIDTH;
    const uint column = 16 * (item % B_WIDTH);
    const uint place =
        row / 16 * 16 + (B_K_MAJOR ? row % 2 * 8 + row / 2 % 8 : row / 2 % 2 * 8 + row / 4 % 4 * 2 + row % 2);
    const int first = k + (B_K_MAJOR ? column : row);
    copy_async(stage + B_START + swizzled_chunk(B_WIDTH, place, item % B_WIDTH),
               (global const uint4*)b + b_chunk(PASS tile, B_K_MAJOR ? row : column, first),
               first < tile.k_end, wanted, false);
  }
}

// Blocks of 16 rows or columns by 32 of K. Those of B have the even columns in xy, and the odd ones in zw.
INLINE void load_fragments(uint stage, uint first_row, uint first_column, int step, uint4* left,
                           uint4* right) {
  const uint lane = (uint)get_local_id(0) % 32;
  UNROLL for (int i = 0; i < BLOCKS_M; ++i) {
    left[i] = ldmatrix(stage + swizzled_chunk(A_WIDTH, first_row + 16 * i + lane % 16, 2 * step + lane / 16),
                       false);
  }
  UNROLL for (int j = 0; j < BLOCKS_N; ++j) {
    const uint place = B_K_MAJOR ? swizzled_chunk(B_WIDTH, first_column + 16 * j + lane / 16 * 8 + lane % 8,
                                                  2 * step + lane / 8 % 2)
                                 : swizzled_chunk(B_WIDTH, 32 * step + lane, first_column / 16 + j);
    right[j] = ldmatrix(stage + B_START + place, !B_K_MAJOR);
  }
}

INLINE uint4 by_columns(uint4 loaded) {
  if (B_K_MAJOR) return loaded;
  return (uint4)(pick_bytes(loaded.x, loaded.y, 0x6420), pick_bytes(loaded.z, loaded.w, 0x6420),
                 pick_bytes(loaded.x, loaded.y, 0x7531), pick_bytes(loaded.z, loaded.w, 0x7531));
}

#define MULTIPLY_BYTES(sums, left, right) \
  sums = mma_bytes(sums, left, IS_SIGNED(A_TYPE), right, IS_SIGNED(B_TYPE))

INLINE void work(CONTEXT int group, int item) {
  const uint ring = address_of(scratch);
  const Tile tile = group_tile(PASS group);
  const uint warp = (uint)item / 32;
  const uint first_row = warp / (TILE_N / WARP_N) * WARP_M;
  const uint first_column = warp % (TILE_N / WARP_N) * WARP_N;
  UNROLL for (int i = 0; i < STAGES - 1; ++i) {
    copy_k_tile(PASS tile, tile.k_begin + i * TILE_K, ring + i * STAGE_BYTES, item);
    commit_group();
  }
  uint4 sums[BLOCKS_M][2 * BLOCKS_N];
  // Products with ones give the sums that the zero points need, just where they are needed.
  uint4 a_sums[BLOCKS_M];
  uint4 b_sums[2 * BLOCKS_N];
  UNROLL for (int i = 0; i < 2 * BLOCKS_M * BLOCKS_N; ++i) {
    sums[i % BLOCKS_M][i / BLOCKS_M] = a_sums[i % BLOCKS_M] = b_sums[i / BLOCKS_M] = 0;
  }
  wait_group();
  SYNCHRONIZE();

  uint4 left[2][BLOCKS_M];
  uint4 right[2][BLOCKS_N];
  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  if (tile.k_begin < tile.k_end) load_fragments(reading, first_row, first_column, 0, left[0], right[0]);
  // The GEMM main loop. The next step's fragments are loaded during this one's multiplications.
  _Pragma("unroll 1") for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    UNROLL for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) {
        wait_group();
        SYNCHRONIZE();
        writing = reading;
        reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
      }
      if (step < STEPS - 1 || k + TILE_K < tile.k_end)
        load_fragments(reading, first_row, first_column, (step + 1) % STEPS, left[(step + 1) % 2],
                       right[(step + 1) % 2]);
      if (step == 0) {
        copy_k_tile(PASS tile, k + (STAGES - 1) * TILE_K, writing, item);
        commit_group();
      }
      UNROLL for (int j = 0; j < 2 * BLOCKS_N; ++j) {
        const uint4 block = by_columns(right[step % 2][j / 2]);
        const uint2 columns = j % 2 == 0 ? block.xy : block.zw;
        UNROLL for (int i = 0; i < BLOCKS_M; ++i) MULTIPLY_BYTES(sums[i][j], left[step % 2][i], columns);
#ifdef A_ZERO_TYPE
        MULTIPLY_BYTES(b_sums[j], (uint4)(ONES), columns);
#endif
      }
#ifdef B_ZERO_TYPE
      UNROLL for (int i = 0; i < BLOCKS_M; ++i) MULTIPLY_BYTES(a_sums[i], left[step % 2][i], (uint2)(ONES));
#endif
    }
  }

  // The epilogue.
  UNROLL for (int i = 0; i < 2 * BLOCKS_M; ++i) {
    const int row = tile.row + first_row + 8 * i + (uint)item % 32 / 4;
    UNROLL for (int j = 0; j < 2 * BLOCKS_N; j += 2) {
      const int column = tile.column + first_column + 8 * j + (uint)item % 4 * 4;
      const uint2 even = i % 2 == 0 ? sums[i / 2][j].xy : sums[i / 2][j].zw;
      const uint2 odd = i % 2 == 0 ? sums[i / 2][j + 1].xy : sums[i / 2][j + 1].zw;
      const uint4 of_b = (uint4)(b_sums[j].x, b_sums[j + 1].x, b_sums[j].y, b_sums[j + 1].y);
      store_four(
          PASS tile.split, tile.matrix, row, column,
          less_zero_points(PASS tile.matrix, row, column, (uint4)(even.x, odd.x, even.y, odd.y),
                           i % 2 == 0 ? a_sums[i / 2].x : a_sums[i / 2].z, of_b, tile.k_end - tile.k_begin));
    }
  }
}

#include "entry.cl"

// For tensorop 0.3
