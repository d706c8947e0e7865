// A GEMM of f16 on Vulkan's cooperative matrices. A group computes a TILE_M x TILE_N tile of the output, and each of its
// subgroups WARP_M x WARP_N of that. The next K tile is fetched into registers while this one is multiplied.
//
//    global --> registers --> [stage 0][stage 1] --load_matrix--> +------------+------------+
//                              local memory                       | subgroup 0 | subgroup 1 |
//                                                                 | subgroup 2 | subgroup 3 |
//                                                                 +------------+------------+
//
// From the host:
//   WARP_M, WARP_N  a subgroup's tile; multiples of the matrices' shape
//   STAGES          2 if local memory is double-buffered, else 1

#include "gemm_operands.inc"
#include "matrices.glsl"

#define BLOCKS_DOWN (WARP_M / MATRIX_M)
#define BLOCKS_ACROSS (WARP_N / MATRIX_N)
#define SUBGROUP_ITEMS (GROUP_SIZE / (TILE_M / WARP_M * (TILE_N / WARP_N)))
// In `stages`, one more chunk in a row spreads the rows over the banks.
#define PITCH(operand) (K_TILE_WIDTH(operand) + 1)
#define STAGED_CHUNKS(operand) (K_TILE_CHUNKS(operand) / K_TILE_WIDTH(operand) * PITCH(operand))
#define K_TILE_START(operand) ((operand) == A ? 0 : STAGED_CHUNKS(A))
#define STAGE_CHUNKS (STAGED_CHUNKS(A) + STAGED_CHUNKS(B))
#define EPILOGUE_PITCH (WARP_N / 4 + 1)

#define FOR_EACH_FETCH(operand, i) \
  UNROLL for (int operand = A; operand <= B; ++operand) UNROLL for (int i = 0; i < MOST_FETCHES; ++i) if (i < FETCHES(operand))

Cursor cursors[2][MOST_FETCHES];
uvec4 prefetched[2][MOST_FETCHES];
// A chunk outside reads the first. It is put to zero only when it is staged, so that nothing waits for the load.
bool wanted[2][MOST_FETCHES];
SumMatrix sums[BLOCKS_DOWN][BLOCKS_ACROSS];

void prefetch_k_tile(Tile tile, int k) {
  FOR_EACH_FETCH(operand, i) {
    ChunkPlace found = find_chunk(tile, cursors[operand][i], operand, i, k);
    wanted[operand][i] = BOTH(found.inside, fetches(operand));
    uint index = wanted[operand][i] ? found.index : 0u;
    prefetched[operand][i] = operand == A ? a_matrix[index] : b_matrix[index];
  }
}

void stage_k_tile(int stage) {
  FOR_EACH_FETCH(operand, i) {
    int place = stage + K_TILE_START(operand) + k_tile_row(operand, i) * PITCH(operand) + k_tile_column(operand);
    if (fetches(operand)) stages[place] = wanted[operand][i] ? prefetched[operand][i] : NO_CHUNK;
  }
}

uint staged_place(int stage, int operand, int mn, int k) {
  return uint(stage + K_TILE_START(operand) + (ON(K_MAJOR(operand)) ? mn * PITCH(operand) + k / LANES : k * PITCH(operand) + mn / LANES));
}

void multiply_k_tile(int stage, int first_row, int first_column) {
  UNROLL for (int k = 0; k < TILE_K; k += MATRIX_K) {
    RightMatrix right[BLOCKS_ACROSS];
    UNROLL for (int j = 0; j < BLOCKS_ACROSS; ++j)
      load_matrix(right[j], stages, staged_place(stage, B, first_column + j * MATRIX_N, k), PITCH(B), MATRIX_ORDER(ON(K_MAJOR(B))));
    UNROLL for (int i = 0; i < BLOCKS_DOWN; ++i) {
      LeftMatrix left;
      load_matrix(left, stages, staged_place(stage, A, first_row + i * MATRIX_M, k), PITCH(A), MATRIX_ORDER(!ON(K_MAJOR(A))));
      UNROLL for (int j = 0; j < BLOCKS_ACROSS; ++j) sums[i][j] = multiply_add_matrices(left, right[j], sums[i][j]);
    }
  }
}

// No standard says which work item holds which sum, so they pass through local memory. The stores are then coalesced too.
void store_staged_rows(Tile tile, int start, int row, int column) {
  UNROLL for (int turn = 0; turn < MATRIX_M * WARP_N; turn += SUBGROUP_ITEMS * OUTPUT_LANES) {
    int first = turn + int(gl_SubgroupInvocationID) * OUTPUT_LANES;
    if (first >= MATRIX_M * WARP_N) break;
    int y = divide_by_constant(first, WARP_N);
    int x = modulo_constant(first, WARP_N);
    float chunk[OUTPUT_LANES];
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane)
      chunk[lane] = as_float(word_of(stages[start + y * EPILOGUE_PITCH + (x >> 2) + lane / 4], ((OUTPUT_LANES < 4 ? x : 0) + lane) & 3));
    store_sums(tile.starts, tile.split, row + y, column + x, chunk);
  }
}

void main() {
  Tile tile = group_tile(group_id());
  int subgroup = int(gl_SubgroupID);
  int first_row = divide_by_constant(subgroup, TILE_N / WARP_N) * WARP_M;
  int first_column = modulo_constant(subgroup, TILE_N / WARP_N) * WARP_N;
  UNROLL for (int i = 0; i < BLOCKS_DOWN * BLOCKS_ACROSS; ++i) sums[i / BLOCKS_ACROSS][i % BLOCKS_ACROSS] = SumMatrix(0.0);
  FOR_EACH_FETCH(operand, i) cursors[operand][i] = make_cursor(tile, operand, i);
  prefetch_k_tile(tile, tile.k_begin);
  int stage = 0;
  // The GEMM main loop.
  NO_UNROLL for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    if (STAGES == 1) barrier();
    stage_k_tile(stage);
    barrier();
    prefetch_k_tile(tile, k + TILE_K);
    multiply_k_tile(stage, first_row, first_column);
    stage = (STAGES - 1) * STAGE_CHUNKS - stage;
  }

  // The epilogue, which reuses the stages.
  int start = subgroup * MATRIX_M * EPILOGUE_PITCH;
  UNROLL for (int i = 0; i < BLOCKS_DOWN; ++i) {
    barrier();
    UNROLL for (int j = 0; j < BLOCKS_ACROSS; ++j)
      store_matrix(sums[i][j], stages, uint(start + j * MATRIX_N / 4), EPILOGUE_PITCH, MATRIX_ORDER(false));
    barrier();
    store_staged_rows(tile, start, tile.row + first_row + i * MATRIX_M, tile.column + first_column);
  }
}

// For tensorop 0.3
