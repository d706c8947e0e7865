// A GEMM of 16-bit floats on NVIDIA's tensor cores, summed in f32. A group computes a TILE_M x TILE_N tile of
// the output, and each of its warps a warp tile of WARP_M x WARP_N. K tiles are copied asynchronously into a
// pipeline of STAGES in local memory while earlier ones are multiplied, 16 of K a step. The next step's
// fragments are loaded during this one's multiplications.
//
//    global --cp.async--> [stage 0][stage 1]... --ldmatrix--> fragments --mma.sync--> +--------+--------+
//                         swizzled local memory               registers               | warp 0 | warp 1 |
//                                                                                     | warp 2 | warp 3 |
//                                                                                     +--------+--------+
//
// From the host:
//   WARP_M, WARP_N  the warp tile; multiples of 16
//   STAGES          K tiles in the pipeline
//   OVERLAPS        1 if a pixel is so short that the patches of one K tile share most of their chunks

#include "gemm_operands.inc"
#include "swizzle.cl"
#include "tensor_cores.cl"

#define STEPS (TILE_K / 16)
#define BLOCKS(operand) (((operand) == A ? WARP_M : WARP_N) / 16)
#define MOST_BLOCKS (BLOCKS(A) > BLOCKS(B) ? BLOCKS(A) : BLOCKS(B))
#define K_TILE_START(operand) ((operand) == A ? 0 : 16 * K_TILE_CHUNKS(A))
#define STAGE_BYTES (16 * (K_TILE_CHUNKS(A) + K_TILE_CHUNKS(B)))
// Eight more in a row put the rows that are stored together on different banks.
#define EPILOGUE_PITCH (WARP_N + 8)
#define EPILOGUE_WARP_BYTES (16 * EPILOGUE_PITCH * OUTPUT_BYTES)
#define EPILOGUE_BYTES (GROUP_SIZE / 32 * EPILOGUE_WARP_BYTES)
#define RING_BYTES (STAGES * STAGE_BYTES)
#define EPILOGUE_CHUNKS (16 * WARP_N / 32 / OUTPUT_LANES)

INLINE uint swizzled_address(int operand, uint row, uint column) {
  return K_TILE_START(operand) + swizzled_chunk(K_TILE_WIDTH(operand), row, column);
}

INLINE void copy_k_tile(CONTEXT Tile tile, const Cursor* cursors, int operand, int k, uint stage) {
  UNROLL for (int i = 0; i < FETCHES(operand); ++i) {
    const ChunkPlace found = find_chunk(PASS tile, cursors[i], operand, i, k);
    copy_async(stage + swizzled_address(operand, k_tile_row(operand, i), k_tile_column(operand)),
               (operand == A ? a_matrix : b_matrix) + found.index, found.inside,
               fetches(operand) & (k < tile.k_end), OVERLAPS && IM2COL(operand));
  }
}

// A warp's blocks of 16 of M or N by 16 of K, with their quarters in the order that mma_sync takes.
INLINE void load_fragments(uint stage, int operand, int first_mn, int step, uint4* fragments) {
  const uint lane = get_local_id(0) % 32;
  const uint mn_half = operand == A ? lane / 8 % 2 : lane / 16;
  const uint k_half = operand == A ? lane / 16 : lane / 8 % 2;
  UNROLL for (int i = 0; i < BLOCKS(operand); ++i) {
    const uint mn = first_mn / 8 + 2 * i + mn_half;
    const uint k = 2 * step + k_half;
    const uint place = K_MAJOR(operand) ? swizzled_address(operand, 8 * mn + lane % 8, k)
                                        : swizzled_address(operand, 8 * k + lane % 8, mn);
    fragments[i] = ldmatrix(stage + place, !K_MAJOR(operand));
  }
}

INLINE void multiply_fragments(float sums[BLOCKS(A)][2 * BLOCKS(B)][4], const uint4* a, const uint4* b) {
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    UNROLL for (int turn = 0; turn < 2 * BLOCKS(B); ++turn) {
      // Back and forth, so that neighbouring instructions share an operand.
      const int j = i % 2 == 0 ? turn : 2 * BLOCKS(B) - 1 - turn;
      mma_sync(sums[i][j], a[i], j % 2 == 0 ? b[j / 2].xy : b[j / 2].zw);
    }
  }
}

INLINE uint4 local_chunk(local const uchar* place) {
  if (OUTPUT_CHUNK == 16) return *(local const uint4*)place;
  if (OUTPUT_CHUNK == 8) return (uint4)(*(local const uint2*)place, 0, 0);
  return (uint4)(OUTPUT_CHUNK == 4 ? *(local const uint*)place : *(local const ushort*)place, 0, 0, 0);
}

// Stores 16 rows of a warp's sums. They pass through an epilogue buffer in local memory, so that the stores
// are coalesced.
INLINE void epilogue_rows(CONTEXT Tile tile, int row, int column, float sums[2 * BLOCKS(B)][4],
                          local uchar* buffer) {
  const uint lane = (uint)get_local_id(0) % 32;
  UNROLL for (int j = 0; j < 4 * BLOCKS(B); ++j) {
    const int y = lane / 4 + j % 2 * 8;
    const int x = j / 2 * 8 + lane % 4 * 2;
    uint pair[2];
    UNROLL for (int i = 0; i < 2; ++i) {
      pair[i] =
          apply_epilogue(PASS tile.starts, tile.split, row + y, column + x + i, sums[j / 2][j % 2 * 2 + i]);
    }
    local uchar* place = buffer + (y * EPILOGUE_PITCH + x) * OUTPUT_BYTES;
    if (OUTPUT_BYTES == 2) *(local uint*)place = pair[0] | pair[1] << 16;
    if (OUTPUT_BYTES == 4) *(local uint2*)place = (uint2)(pair[0], pair[1]);
  }
  warp_barrier();
  uint4 chunks[EPILOGUE_CHUNKS];
  UNROLL for (int i = 0; i < EPILOGUE_CHUNKS; ++i) {
    const uint first = (32 * i + lane) * OUTPUT_LANES;
    chunks[i] = local_chunk(buffer + (first / WARP_N * EPILOGUE_PITCH + first % WARP_N) * OUTPUT_BYTES);
  }
  warp_barrier();
  UNROLL for (int i = 0; i < EPILOGUE_CHUNKS; ++i) {
    const uint first = (32 * i + lane) * OUTPUT_LANES;
    store_results(PASS tile.starts, tile.split, row + first / WARP_N, column + first % WARP_N, chunks[i]);
  }
}

KERNEL gemm_mma(KERNEL_PARAMETERS) {
  // Copies to less aligned memory are split, and run at half the speed.
  local uint4 memory[(RING_BYTES > EPILOGUE_BYTES ? RING_BYTES : EPILOGUE_BYTES) / 16]
      __attribute__((aligned(128)));
  const uint ring = address_of(memory);
  const Tile tile = group_tile(PASS group_id());
  const uint warp = (uint)get_local_id(0) / 32;
  const uint lane = (uint)get_local_id(0) % 32;
  const int first_row = warp / (TILE_N / WARP_N) * WARP_M;
  const int first_column = warp % (TILE_N / WARP_N) * WARP_N;
  Cursor cursors[2][MOST_FETCHES];
  UNROLL for (int i = 0; i < FETCHES(A); ++i) cursors[A][i] = make_cursor(PASS tile, A, i);
  UNROLL for (int i = 0; i < FETCHES(B); ++i) cursors[B][i] = make_cursor(PASS tile, B, i);

  // The prologue fills the pipeline.
  UNROLL for (int i = 0; i < STAGES - 1; ++i) {
    copy_k_tile(PASS tile, cursors[A], A, tile.k_begin + i * TILE_K, ring + i * STAGE_BYTES);
    copy_k_tile(PASS tile, cursors[B], B, tile.k_begin + i * TILE_K, ring + i * STAGE_BYTES);
    commit_group();
  }
  float sums[BLOCKS(A)][2 * BLOCKS(B)][4];
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    UNROLL for (int j = 0; j < 8 * BLOCKS(B); ++j) sums[i][j / 4][j % 4] = 0;
  }
  wait_group();
  barrier(CLK_LOCAL_MEM_FENCE);

  uint4 fragments[2][2][MOST_BLOCKS];
  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  load_fragments(reading, A, first_row, 0, fragments[0][A]);
  load_fragments(reading, B, first_column, 0, fragments[0][B]);
  // The GEMM main loop.
  NO_UNROLL for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    UNROLL for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) {
        wait_group();
        barrier(CLK_LOCAL_MEM_FENCE);
        writing = reading;
        reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
      }
      load_fragments(reading, A, first_row, (step + 1) % STEPS, fragments[(step + 1) % 2][A]);
      load_fragments(reading, B, first_column, (step + 1) % STEPS, fragments[(step + 1) % 2][B]);
      if (step == 0) copy_k_tile(PASS tile, cursors[A], A, k + (STAGES - 1) * TILE_K, writing);
      if (step == (STEPS > 2 && STAGES > 2 ? 1 : 0)) {
        copy_k_tile(PASS tile, cursors[B], B, k + (STAGES - 1) * TILE_K, writing);
        commit_group();
      }
      multiply_fragments(sums, fragments[step % 2][A], fragments[step % 2][B]);
    }
  }

  // The epilogue, whose buffers reuse the pipeline's memory.
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    epilogue_rows(PASS tile, tile.row + first_row + 16 * i, tile.column + first_column, sums[i],
                  (local uchar*)memory + warp * EPILOGUE_WARP_BYTES);
  }
}

// For tensorop 0.3
