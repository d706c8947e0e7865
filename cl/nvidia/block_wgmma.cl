// Multiplies many rows of A by weights that are quantised in blocks, on Hopper's tensor cores. It makes the
// transposed product, since only wgmma's left operand can come from registers, where the weights are decoded.
// One warpgroup copies A and the codes to local memory, and each of the others has 64 columns of the output.
// It decodes one panel of 64 k while the tensor cores multiply the one before.
//
// From the host:
//   TILE_M, TILE_N, STAGES                  rows and columns of the output that a group has; K tiles in the
//   ring WGMMA, WGMMA_SUMS, WGMMA_ADDS           the instruction, as hopper.cl takes it PRODUCER_REGISTERS,
//   CONSUMER_REGISTERS  for each work item, where they differ arg_row_tiles, arg_splits               tiles
//   along M, and splits of K arg_chunks                              chunks of codes that a column has within
//   K

#define TILE_K 128
#define PANEL_BYTES (TILE_M * 128)
#define TILE_CHUNKS (TILE_K / CHUNK_WEIGHTS)
#define CONSUMER_WARPS (TILE_N / 16)
#define SUMS (TILE_M / 2)
#define SLOTS (STAGES * TILE_CHUNKS * TILE_N)
// A work item's two columns are neighbours in the output, and 8 apart among the slots, as wgmma has them.
#define SLOT(stage, chunk, column)                                                  \
  (((stage)*TILE_CHUNKS + (chunk)) * TILE_N + ((column) & ~15) + (column) % 2 * 8 + \
   ((column) % 16 / 2 ^ (chunk) % 4 * 2))
#define copy_bytes_async(target, source, bytes, inside) \
  copy_async((uint)(size_t)(target), (global const uchar*)(source), !(inside), bytes, false)

#include "gemm_epilogue.inc"
#include "hopper.cl"
// These build on both.
#include "decoding.cl"
#include "prefetching.cl"
#include "rings.cl"
#include "swizzle.cl"

typedef struct {
  int row;
  int column;
  int split;
  int first_chunk;
  int end_chunk;
} Tile;

INLINE void produce(CONTEXT Ring ring, Tile tile, uint item) {
  const int pitch = arg_chunks * (CHUNK_WEIGHTS / 8);
  // A split beyond K still has one K tile, of zeros.
  NO_UNROLL for (int first = tile.first_chunk; first < max(tile.end_chunk, tile.first_chunk + 1);
                 first += TILE_CHUNKS) {
    const uint stage = await_empty(ring);
    UNROLL for (uint i = 0; i < TILE_CHUNKS * TILE_N; i += WARPGROUP) {
      const uint column = (i + item) / TILE_CHUNKS;
      const uint chunk = item % TILE_CHUNKS;
      copy_to_slot(PASS SLOT(ring.stage, chunk, column), min(tile.column + (int)column, arg_n - 1),
                   first + chunk, tile.end_chunk);
    }
    const int eighth = first * (CHUNK_WEIGHTS / 8) + item % 16;
    const bool beyond = eighth >= tile.end_chunk * (CHUNK_WEIGHTS / 8);
    const uint target = stage + item % 16 / 8 * PANEL_BYTES + swizzled_chunk(8, item / 16, item % 8);
    const int row = tile.row + item / 16;
    global const uchar* source = moved_by((global const uchar*)a_matrix, row * pitch + eighth, 16);
    UNROLL for (int i = 0; i < TILE_M; i += 8)
        copy_async(target + 128 * i, moved_by(source, pitch, 16 * i), beyond | (row + i >= arg_m), 16, false);
    mbarrier_arrive_after_copies(full_mbarrier(ring));
    advance(&ring);
  }
#ifdef UPCOMING
  if (item < 96) prefetch_upcoming(PASS item / 32);
#endif
  PTX("cp.async.wait_all;" ::: "memory");
}

// Of a chunk's eight codes from `first` on, this work item's two.
INLINE uint own_pair(Coded coded, int first) {
  const uint part = lane_id() % 4;
  const uint word = word_of(coded.codes, first / WORD_WEIGHTS);
  if (WEIGHT_BITS == 8)
    return decoded(coded, pick_bytes(word, word_of(coded.codes, first / 4 + 1), 0x0100 + 0x0202 * part), 0);
  const uint low = WEIGHT_BITS == 2 ? word >> 4 * part : word;
  return decoded(
      coded, pick_bytes(low, low >> WEIGHT_BITS, 0x0400 + 0x0101 * (WEIGHT_BITS == 2 ? first / 4 % 4 : part)),
      0);
}

INLINE void start_panel(CONTEXT float* sums, Ring ring, Tile tile, uint column, int first_chunk, int panel,
                        bool adds) {
  uint weights[16];
  UNROLL for (int k = 0; k < 64; k += CHUNK_WEIGHTS) {
    const int chunk = (64 * panel + k) / CHUNK_WEIGHTS;
    UNROLL for (int n = 0; n < 2; ++n) {
      const Coded coded = in_slot(PASS SLOT(ring.stage, chunk, column + n),
                                  min(tile.column + (int)column + n, arg_n - 1), first_chunk + chunk);
      UNROLL for (int i = 0; i < CHUNK_WEIGHTS; i += 8) weights[(k + i) / 4 + n] = own_pair(coded, i);
    }
  }
  const ulong rows = matrix_descriptor(stage_address(ring) + panel * PANEL_BYTES, 128, 16);
  // No decoding may sink below the fence.
  UNROLL for (int i = 0; i < 16; ++i) PTX("" : "+r"(weights[i]));
  wgmma_begin(WGMMA, sums);
  UNROLL for (int i = 0; i < 4; ++i)
      wgmma_from_registers(WGMMA, sums, weights + 4 * i, rows + 2 * i, adds || i > 0);
  wgmma_commit_group();
  wgmma_wait_group(WGMMA, sums, 1);
}

INLINE void consume(CONTEXT Ring ring, Tile tile, int warp) {
  const uint column = 16 * warp + lane_id() / 4 * 2;
  float sums[SUMS];
  Ring used = ring;
  int first = tile.first_chunk;
  NO_UNROLL do {
    await_full(ring);
    proxy_fence();
    start_panel(PASS sums, ring, tile, column, first, 0, first > tile.first_chunk);
    if (first > tile.first_chunk) release(&used);
    start_panel(PASS sums, ring, tile, column, first, 1, true);
    advance(&ring);
  }
  while ((first += TILE_CHUNKS) < tile.end_chunk)
    ;
  wgmma_wait_group(WGMMA, sums, 0);
  UNROLL for (int i = 0; i < SUMS / 2; ++i) {
    const float pair[2] = {sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + i % 2 + 2]};
    const int row = tile.row + i / 2 * 8 + lane_id() % 4 * 2 + i % 2;
    UNROLL for (int n = 0; n < 2; n += OUTPUT_LANES)
        store_sums(PASS(int4)(0), tile.split, row, tile.column + column + n, pair + n);
  }
}

INLINE void work(CONTEXT int group, int item) {
  PTX("//sm_90a-entry .minnctapersm 1");
  // Through a shuffle, so that the compiler knows it to be the same in all lanes.
  const int warp = from_lane((uint)item / 32, 0);
  const int rest = over_row_tiles(group);
  const int split = rest - over_splits(rest) * arg_splits;
  const int length = arg_split_length / CHUNK_WEIGHTS;
  const int first_chunk = (arg_first_split + split) * length;
  const Tile tile = {(group - rest * arg_row_tiles) * TILE_M, over_splits(rest) * TILE_N, split, first_chunk,
                     min(first_chunk + length, arg_chunks)};
  // The swizzle goes by address, and repeats every 1,024 bytes.
  const uint start = ((uint)(size_t)AFTER_SLOTS + 256 + 1023) & ~1023u;
  const Ring ring = ring_after((Ring){start, start - 256}, STAGES, 2 * PANEL_BYTES);
  if (warp == 0) init_ring(ring, WARPGROUP, CONSUMER_WARPS);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (warp >= CONSUMER_WARPS) {
#ifdef PRODUCER_REGISTERS
    give_up_registers(PRODUCER_REGISTERS);
#endif
    produce(PASS ring, tile, (uint)item % WARPGROUP);
  } else {
#ifdef PRODUCER_REGISTERS
    take_registers(CONSUMER_REGISTERS);
#endif
    consume(PASS ring, tile, warp);
  }
}

#include "entry.cl"

// For tensorop 0.3
