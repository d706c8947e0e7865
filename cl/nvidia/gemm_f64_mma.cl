// A GEMM of f64 on Hopper's tensor cores. A group computes a TILE_M x TILE_N tile of the output, and each of
// its warps WARP_M x WARP_N of that. K tiles are copied asynchronously into a pipeline, as in gemm_mma. No
// instruction loads fragments of f64, so each work item reads its own elements, and stores its own sums.
//
// From the host:
//   WARP_M, WARP_N  the warp tile; multiples of 16
//   STAGES          K tiles in the pipeline

#include "gemm_operands.inc"
#include "tensor_cores.cl"

// In elements. Four more in a row spread a fragment over the banks.
#define PITCH(operand) (K_TILE_WIDTH(operand) * LANES + 4)
#define STAGED(operand) (K_TILE_CHUNKS(operand) / K_TILE_WIDTH(operand) * PITCH(operand))
#define K_TILE_START(operand) ((operand) == A ? 0 : STAGED(A))
#define STAGE_SIZE (STAGED(A) + STAGED(B))

INLINE void copy_k_tile(CONTEXT Tile tile, Cursor cursors[2][MOST_FETCHES], int k, local double* stage) {
  UNROLL for (int operand = A; operand <= B; ++operand) {
    UNROLL for (int i = 0; i < FETCHES(operand); ++i) {
      const ChunkPlace found = find_chunk(PASS tile, cursors[operand][i], operand, i, k);
      const int place =
          K_TILE_START(operand) + k_tile_row(operand, i) * PITCH(operand) + k_tile_column(operand) * LANES;
      copy_async(address_of(stage + place), (operand == A ? a_matrix : b_matrix) + found.index, found.inside,
                 fetches(operand) & (k < tile.k_end), false);
    }
  }
  commit_group();
}

INLINE double staged(local const double* stage, int operand, int mn, int k) {
  return stage[K_TILE_START(operand) +
               (K_MAJOR(operand) ? mn * PITCH(operand) + k : k * PITCH(operand) + mn)];
}

// Adds 16 x 8 times 8 x 8 to four sums, which lie as mma_sync's do. Work item i has row i / 4 of `a` and the
// one 8 further on, and column i / 4 of `b`; of each, element i % 4 and the one 4 further on.
INLINE void mma_f64(double* sums, double4 a, double2 b) {
  __asm__ volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
      "%1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a.x), "d"(a.y), "d"(a.z), "d"(a.w), "d"(b.x), "d"(b.y));
}

KERNEL gemm_f64_mma(KERNEL_PARAMETERS) {
  local double memory[STAGES * STAGE_SIZE] __attribute__((aligned(128)));
  const Tile tile = group_tile(PASS group_id());
  const uint warp = (uint)get_local_id(0) / 32;
  const uint lane = (uint)get_local_id(0) % 32;
  const int first_row = warp / (TILE_N / WARP_N) * WARP_M + lane / 4;
  const int first_column = warp % (TILE_N / WARP_N) * WARP_N;
  Cursor cursors[2][MOST_FETCHES];
  UNROLL for (int i = 0; i < FETCHES(A); ++i) cursors[A][i] = make_cursor(PASS tile, A, i);
  UNROLL for (int i = 0; i < FETCHES(B); ++i) cursors[B][i] = make_cursor(PASS tile, B, i);
  UNROLL for (int i = 0; i < STAGES - 1; ++i)
      copy_k_tile(PASS tile, cursors, tile.k_begin + i * TILE_K, memory + i * STAGE_SIZE);
  double sums[WARP_M / 16][WARP_N / 8][4] = {};

  int reading = 0;
  int writing = STAGES - 1;
  // The GEMM main loop.
  NO_UNROLL for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    wait_group();
    barrier(CLK_LOCAL_MEM_FENCE);
    local const double* stage = memory + reading * STAGE_SIZE;
    UNROLL for (int step = 0; step < TILE_K; step += 8) {
      const int own = step + lane % 4;
      double2 b[WARP_N / 8];
      UNROLL for (int j = 0; j < WARP_N / 8; ++j) {
        const int column = first_column + 8 * j + lane / 4;
        b[j] = (double2)(staged(stage, B, column, own), staged(stage, B, column, own + 4));
      }
      UNROLL for (int i = 0; i < WARP_M / 16; ++i) {
        const int row = first_row + 16 * i;
        const double4 a = (double4)(staged(stage, A, row, own), staged(stage, A, row + 8, own),
                                    staged(stage, A, row, own + 4), staged(stage, A, row + 8, own + 4));
        UNROLL for (int j = 0; j < WARP_N / 8; ++j) mma_f64(sums[i][j], a, b[j]);
      }
      if (step == 0)
        copy_k_tile(PASS tile, cursors, k + (STAGES - 1) * TILE_K, memory + writing * STAGE_SIZE);
    }
    writing = reading;
    reading = reading == STAGES - 1 ? 0 : reading + 1;
  }

  UNROLL for (int i = 0; i < WARP_M / 16; ++i) {
    UNROLL for (int j = 0; j < WARP_N / 2; j += OUTPUT_LANES) {
      store_sums(PASS tile.starts, tile.split, tile.row + first_row + 16 * i + j / 2 % 2 * 8,
                 tile.column + first_column + j / 4 * 8 + lane % 4 * 2 + j % 2, sums[i][j / 4] + j % 4);
    }
  }
}

// For tensorop 0.3
