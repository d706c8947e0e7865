// A tiled GEMM for any device. A group computes a TILE_M x TILE_N tile of the output, one K tile at a time
// through shared memory, with a register prefetch of the next. An invocation sums a thread tile of THREAD_M x
// THREAD_N outputs, in blocks of 4 x 4 that are spread evenly over the tile.
//
//                     B: TILE_K x TILE_N
//                     +-----------------+
//    A: TILE_M x      +-----------------+
//       TILE_K  +--+  | #       #       |   # the blocks of one invocation
//               |  |  |                 |
//               |  |  | #       #       |
//               +--+  +-----------------+
//
// Shared memory holds a K tile as blocks of 4 x 4, each four chunks as they were read: so a chunk runs along
// K if the operand is K-major, and otherwise along M or N.
//
// From the host:
//   THREAD_M, THREAD_N  the thread tile; multiples of 4
//   STAGES              2: local memory is double-buffered; 1: see gemm_lean.glsl
//   A_UNIT, B_UNIT      the type of a chunk of each operand

#include "gemm_operands.glsl"

#define THREADS_N (TILE_N / THREAD_N)
#define THREADS_M (TILE_M / THREAD_M)

vec4 converted(A_UNIT stored) {
#if INPUT_BYTES == 2
  return vec4(VALUE(stored.x & 0xffffu), VALUE(stored.x >> 16), VALUE(stored.y & 0xffffu), VALUE(stored.y >> 16));
#else
  return uintBitsToFloat(stored);
#endif
}

#if STAGES == 1
#include "gemm_lean.glsl"
#else
// One more in a row spreads the stores over the banks.
#define PITCH(operand) (TILE_MN(operand) / 4 + 1)
#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * PITCH(A))
#define STAGE_CHUNKS (TILE_K * (PITCH(A) + PITCH(B)))

shared vec4 stages[2 * STAGE_CHUNKS];

void prefetch_k_tile(Tile tile, ivec4 cursors[MOST_FETCHES], int operand, int k, inout A_UNIT prefetched[MOST_FETCHES]) {
  for (int i = 0; i < FETCHES(operand); ++i) {
    int index;
    prefetched[i] = A_UNIT(0u);
    if (find_chunk(tile, cursors[i], operand, i, k, index) && fetches(operand)) {
      prefetched[i] = operand == A ? a_units[index] : b_units[index];
    }
  }
}

void store_k_tile(int stage, int operand, A_UNIT prefetched[MOST_FETCHES]) {
  for (int i = 0; i < FETCHES(operand); ++i) {
    int row = k_tile_row(operand, i);
    int column = k_tile_column(operand);
    int place = K_MAJOR(operand) != 0 ? (column * 4 + (row & 3)) * PITCH(operand) + (row >> 2) : row * PITCH(operand) + column;
    if (fetches(operand)) stages[stage + K_TILE_START(operand) + place] = converted(prefetched[i]);
  }
}

// A block whose columns are its four k.
mat4 load_block(int stage, int operand, int k_begin, int place) {
  int at = stage + K_TILE_START(operand) + k_begin * PITCH(operand) + place;
  mat4 block = mat4(stages[at], stages[at + PITCH(operand)], stages[at + 2 * PITCH(operand)], stages[at + 3 * PITCH(operand)]);
  return K_MAJOR(operand) != 0 ? transpose(block) : block;
}

// Each column of a block of sums is a row of the output.
void add_outer_product(inout mat4 sums, vec4 a, vec4 b) {
  sums[0] += a.x * b;
  sums[1] += a.y * b;
  sums[2] += a.z * b;
  sums[3] += a.w * b;
}

void main() {
  Tile tile = group_tile();
  int x = local_id() & (THREADS_N - 1);
  int y = divide_by_constant(local_id(), THREADS_N);
  ivec4 a_cursors[MOST_FETCHES];
  ivec4 b_cursors[MOST_FETCHES];
  A_UNIT a_prefetched[MOST_FETCHES];
  A_UNIT b_prefetched[MOST_FETCHES];
  for (int i = 0; i < MOST_FETCHES; ++i) {
    a_cursors[i] = make_cursor(tile, A, i);
    b_cursors[i] = make_cursor(tile, B, i);
    a_prefetched[i] = b_prefetched[i] = A_UNIT(0u);
  }
  const int blocks_down = THREAD_M / 4;
  const int blocks_across = THREAD_N / 4;
  mat4 sums[blocks_down * blocks_across];
  for (int i = 0; i < blocks_down * blocks_across; ++i) sums[i] = mat4(0.0);

  prefetch_k_tile(tile, a_cursors, A, tile.k_begin, a_prefetched);
  prefetch_k_tile(tile, b_cursors, B, tile.k_begin, b_prefetched);
  int stage = 0;
  // The GEMM main loop, double-buffered: a K tile is multiplied while the next is prefetched.
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    store_k_tile(stage, A, a_prefetched);
    store_k_tile(stage, B, b_prefetched);
    prefetch_k_tile(tile, a_cursors, A, k + TILE_K, a_prefetched);
    prefetch_k_tile(tile, b_cursors, B, k + TILE_K, b_prefetched);
    SYNCHRONIZE();
    for (int first = 0; first < TILE_K; first += 4) {
      mat4 a[blocks_down];
      mat4 b[blocks_across];
      for (int i = 0; i < blocks_down; ++i) a[i] = load_block(stage, A, first, y + i * THREADS_M);
      for (int i = 0; i < blocks_across; ++i) b[i] = load_block(stage, B, first, x + i * THREADS_N);
      for (int step_k = 0; step_k < 4; ++step_k) {
        for (int i = 0; i < blocks_down * blocks_across; ++i) {
          add_outer_product(sums[i], a[i / blocks_across][step_k], b[i % blocks_across][step_k]);
        }
      }
    }
    stage = STAGE_CHUNKS - stage;
  }

  // The epilogue.
  for (int row = 0; row < THREAD_M; ++row) {
    for (int i = 0; i < THREAD_N; i += OUTPUT_LANES) {
      float chunk[OUTPUT_LANES];
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        chunk[lane] = sums[row / 4 * blocks_across + i / 4][row % 4][i % 4 + lane];
      }
      store_sums(tile.starts, tile.split, tile.row + (y + row / 4 * THREADS_M) * 4 + row % 4,
                 tile.column + (x + i / 4 * THREADS_N) * 4 + i % 4, chunk);
    }
  }
}
#endif

// For tensorop 0.3
