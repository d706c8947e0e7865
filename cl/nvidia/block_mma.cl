// Multiplies up to 64 rows of A by weights that are quantised in blocks, on NVIDIA's tensor cores. The
// weights are decoded in registers, and are the left operand of mma.sync, whose 8
// columns take A's rows. A group has TILE_N columns of the output. Its warps share out K, and add up their
// sums in local memory.
//
//    column of B | warp 0: lanes 0 1 2 3 | warp 1: lanes 0 1 2 3 | ...     a lane loads one chunk of codes
//
// The order of k within a product is free. So each lane multiplies the codes that it loaded, in the pairs in
// which they decode, and loads the elements of A to match.
//
// From the host:
//   TILE_M, TILE_N         A's rows, rounded up to eights; a multiple of 16
//   BATCH                  chunks of each column that a work item loads at a time
//   STAGES                 batches in the pipeline
//   SETS                   1, or BATCH: then the 8 columns hold A's rows for all of those chunks at once, and
//   each
//                          chunk has a set of sums of which only its own columns count
//   arg_chunks, arg_pitch  chunks of codes that a column has within K, and from one column to the next

#include "gemm_epilogue.inc"
#include "tensor_cores.cl"
// These build on both.
#include "decoding.cl"
#include "prefetching.cl"

#define WARPS (GROUP_SIZE / 32)
#define M_BLOCKS (TILE_M / 8)
#define N_BLOCKS (TILE_N / 16)
#define STEP (4 * WARPS * BATCH)
#define ZEROS_IN_WORD (ZERO_POINTS == 1 ? WORD_WEIGHTS : 2)
#define SET_ROWS (TILE_M / SETS)
#define PAIRS_IN_WORD (WORD_WEIGHTS / 2)

// The elements of A that go with pair `i` of a word of codes.
INLINE uint matching_pair(const uint4* a, int word, int i) {
  const int first = (word * WORD_WEIGHTS + i) / 2;
  const int second = first + WORD_WEIGHTS / 4;
  return same_halves(word_of(a[first / 4], first % 4), word_of(a[second / 4], second % 4), i % 2 != 0);
}

INLINE void load_rows(CONTEXT uint4 a[M_BLOCKS][CHUNK_WEIGHTS / 8], int chunk, int end) {
  UNROLL for (int m = 0; m < M_BLOCKS; ++m) {
    const int row = (8 * m + local_id() % 32 / 4) % SET_ROWS;
    global const uint4* elements = a_matrix + (row * arg_chunks + chunk) * (CHUNK_WEIGHTS / 8);
    UNROLL for (int i = 0; i < CHUNK_WEIGHTS / 8; ++i) a[m][i] =
        (chunk < end) & (row < arg_m) ? elements[i] : NO_CHUNK;
  }
}

// A work item has slots of its own in local memory, so the pipeline needs no barrier. It copies the whole
// word in which a scale or a zero point lies.
#define SLOTS (STAGES * BATCH * 2 * N_BLOCKS * GROUP_SIZE)
#define SLOT(stage, i, n) ((((stage)*BATCH + (i)) * 2 * N_BLOCKS + (n)) * GROUP_SIZE + local_id())
#define CODES_IN(slot) ((local uint*)scratch + (slot) * (CODE_BYTES / 4))
#define SCALE_IN(slot) (CODES_IN(SLOTS) + (slot))
#define ZERO_IN(slot) (SCALE_IN(SLOTS) + (slot))

INLINE int own_column(CONTEXT int n) {
  return min(group_id() * TILE_N + 8 * n + local_id() % 32 / 4, arg_n - 1);
}

// Beyond the end it gives zeros.
INLINE void copy_batch(CONTEXT int stage, int first, int end) {
  UNROLL for (int i = 0; i < BATCH; ++i) {
    const bool inside = first + 4 * i < end;
    const int chunk = min(first + 4 * i, end - 1);
    UNROLL for (int n = 0; n < 2 * N_BLOCKS; ++n) {
      const int slot = SLOT(stage, i, n);
      const int column = own_column(PASS n);
      const int k = chunk * CHUNK_WEIGHTS;
      copy_bytes_async(address_of(CODES_IN(slot)), b_matrix + (uint)(column * arg_pitch + chunk), CODE_BYTES,
                       inside);
      copy_bytes_async(address_of(SCALE_IN(slot)),
                       (global const uint*)scales + (uint)scale_index(PASS column, k) / 2, 4, inside);
#if ZERO_POINTS > 0
      copy_bytes_async(address_of(ZERO_IN(slot)),
                       (global const uint*)zero_points + (uint)zero_index(PASS column, k) / ZEROS_IN_WORD, 4,
                       inside);
#endif
    }
  }
  commit_group();
}

INLINE Coded copied(CONTEXT int slot, int column, int k) {
  Coded coded = no_weights();
  if (CODE_BYTES == 16) coded.codes = *(local const uint4*)CODES_IN(slot);
  if (CODE_BYTES == 8) coded.codes.xy = *(local const uint2*)CODES_IN(slot);
  if (CODE_BYTES == 4) coded.codes.x = *CODES_IN(slot);
  coded.scale = ((local const ushort*)SCALE_IN(slot))[scale_index(PASS column, k) & 1];
  const uint zero = (uint)zero_index(PASS column, k) % ZEROS_IN_WORD;
  if (ZERO_POINTS == 1) coded.zero = *ZERO_IN(slot) >> (zero * WEIGHT_BITS) & CODE_MASK;
  if (ZERO_POINTS == 2) coded.zero = ((local const ushort*)ZERO_IN(slot))[zero];
  return coded;
}

INLINE void multiply_chunk(float sums[N_BLOCKS][M_BLOCKS][4], const Coded* coded,
                           uint4 a[M_BLOCKS][CHUNK_WEIGHTS / 8]) {
  UNROLL for (int pair = 0; pair < CHUNK_WEIGHTS / 2; pair += 2) {
    const int word = pair / PAIRS_IN_WORD;
    const int i = pair % PAIRS_IN_WORD;
    UNROLL for (int n = 0; n < N_BLOCKS; ++n) {
      const uint4 weights =
          (uint4)(decoded_pair(coded[2 * n], word, i), decoded_pair(coded[2 * n + 1], word, i),
                  decoded_pair(coded[2 * n], word, i + 1), decoded_pair(coded[2 * n + 1], word, i + 1));
      UNROLL for (int m = 0; m < M_BLOCKS; ++m) mma_sync(
          sums[n][m], weights, (uint2)(matching_pair(a[m], word, i), matching_pair(a[m], word, i + 1)));
    }
  }
}

INLINE void work(CONTEXT int group, int item) {
  const int lane = item % 32;
  const int warp = item / 32;
  const int start = arg_first_split * (arg_split_length / CHUNK_WEIGHTS);
  const int end = min(start + arg_split_length / CHUNK_WEIGHTS, arg_chunks);
  float sums[SETS][N_BLOCKS][M_BLOCKS][4] = {{{{0}}}};
  int own = start + 4 * BATCH * warp + lane % 4;
  UNROLL for (int stage = 0; stage < STAGES - 1; ++stage) copy_batch(PASS stage, own + stage * STEP, end);
  int stage = 0;
  NO_UNROLL for (int first = start; first < end; first += STEP, own += STEP) {
    uint4 a[M_BLOCKS][CHUNK_WEIGHTS / 8];
    load_rows(PASS a, own + (SETS > 1 ? 4 * (lane / 4 / SET_ROWS) : 0), end);
    if (first + (STAGES - 1) * STEP < end)
      copy_batch(PASS stage == 0 ? STAGES - 1 : stage - 1, own + (STAGES - 1) * STEP, end);
    else
      commit_group();
    wait_for_oldest_group();
    UNROLL for (int i = 0; i < BATCH; ++i) {
      Coded coded[2 * N_BLOCKS];
      UNROLL for (int n = 0; n < 2 * N_BLOCKS; ++n) coded[n] =
          copied(PASS SLOT(stage, i, n), own_column(PASS n), min(own + 4 * i, end - 1) * CHUNK_WEIGHTS);
      if (SETS == 1 && i > 0) load_rows(PASS a, own + 4 * i, end);
      multiply_chunk(sums[i % SETS], coded, a);
    }
    stage = stage + 1 == STAGES ? 0 : stage + 1;
  }
#ifdef UPCOMING
  for (int buffer = warp; buffer < 3; buffer += WARPS) prefetch_upcoming(PASS buffer);
#endif

  wait_for_all_groups();
  SYNCHRONIZE();
  local float* partial = (local float*)scratch;
  UNROLL for (int i = 0; i < SETS * N_BLOCKS * M_BLOCKS * 4; ++i) {
    const int set = i / 4 / M_BLOCKS / N_BLOCKS;
    const int n = i / 4 / M_BLOCKS % N_BLOCKS;
    const int m = i / 4 % M_BLOCKS;
    const int row = 8 * m + lane % 4 * 2 + i % 2;
    if (row / SET_ROWS == set && row % SET_ROWS < arg_m)
      partial[(warp * TILE_M + row) * TILE_N + 16 * n + i / 2 % 2 * 8 + lane / 4] = sums[set][n][m][i % 4];
  }
  SYNCHRONIZE();
  for (int first = item * OUTPUT_LANES; first < arg_m * TILE_N; first += GROUP_SIZE * OUTPUT_LANES) {
    float totals[OUTPUT_LANES] = {0};
    UNROLL for (int i = 0; i < WARPS * SETS * OUTPUT_LANES; ++i) totals[i % OUTPUT_LANES] +=
        partial[i / OUTPUT_LANES * SET_ROWS * TILE_N + first + i % OUTPUT_LANES];
    store_sums(PASS(int4)(0), 0, first / TILE_N, group * TILE_N + first % TILE_N, totals);
  }
}

#include "entry.cl"

// For tensorop 0.3
