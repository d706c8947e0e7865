// A GEMM on Hopper's tensor cores, for f16, bf16, f32 and bytes. Groups are persistent: each works through
// many output tiles. Its warpgroups are specialised: producers fill a pipeline in local memory with K tiles,
// and each consumer multiplies them for 64 rows of the tile. mbarriers pass the stages back and forth.
//
//    A, B --producers--> [stage 0][stage 1]... --wgmma--> +------------+ --epilogue--> output
//                                                         | consumer 0 |
//                                                         | consumer 1 |
//                                                         +------------+
//
// An f32 is split into three bf16, and the six largest of their nine products are summed. Two 8-bit numbers
// pass for one of 16 bits until wgmma multiplies them.
//
// From the host:
//   WGMMA, WGMMA_SUMS, WGMMA_ADDS  the instruction, as hopper.cl takes it
//   RESIDENTS   groups that a multiprocessor is to hold at once
//   PRODUCER_REGISTERS, CONSUMER_REGISTERS  for each work item, where they differ
//   SHORT_SUM   1 for f32 whose K is less than one tile
//   INTEGER_SUMS  defined for 8-bit integers, whose sums are stored as they are
//   PARTS       defined for 8-bit floats: the instructions that make up a tile's width
//   SCALES      1 if the sums are multiplied by the f32 in a_scale and b_scale
//   SPLIT_K     1 if several groups share a tile

// Inline PTX reaches the buffers too, which `restrict` would tell the compiler to rule out. They are all
// named by byte addresses.
#undef READ_PARAMETER
#undef WRITE_PARAMETER
#define READ_PARAMETER(binding, block, type, name) global const uchar *name,
#define WRITE_PARAMETER(binding, block, type, name) global uchar *name,

#include "wgmma_tiles.cl"
// These two build on it.
#include "wgmma_epilogue.cl"
#include "wgmma_producer.cl"
// And this on the epilogue.
#include "wgmma_strips.cl"

#ifdef INTEGER_SUMS
typedef uint Sum;
#else
typedef float Sum;
#endif

#define CONSUMERS (TILE_M / 64)
#define CONSUMER_WARPS (TILE_M / 16)
#define EPILOGUE_BYTES (CONSUMER_WARPS * SUBTILES * SUBTILE_BYTES)

// Starts the products of one K tile of A's plane and B's, for the consumer whose rows begin at `row`.
// `column` is the first of B's.
INLINE void multiply_k_tile(Sum* sums, uint stage, int row, int a_plane, int b_plane, bool adds, int column) {
  const ulong a = matrix_descriptor(stage + row * 2 * TILE_K, ROW_BYTES(A), PANEL_BYTES);
  const ulong b = matrix_descriptor(stage + K_TILE_START(B) + column * 2 * TILE_K, ROW_BYTES(B), PANEL_BYTES);
  UNROLL for (int k = 0; k < TILE_K; k += 16) {
    wgmma(WGMMA, sums, a + (a_plane * PLANE_BYTES(A) + k * (K_MAJOR(A) ? 2 : 128)) / 16,
          b + (b_plane * PLANE_BYTES(B) + k * (K_MAJOR(B) ? 2 : 128)) / 16, adds || k > 0);
  }
}

INLINE void await_k_tile(Pipeline pipeline) {
  mbarrier_wait(full_mbarrier(pipeline), pipeline.parity);
  if (EITHER(BY_CP_ASYNC)) proxy_fence();
}

INLINE void release(uint mbarrier) {
  if (lane_id() == 0) mbarrier_arrive(mbarrier);
}

// The GEMM main loop. One K tile is multiplied while the next is awaited.
INLINE Pipeline main_loop(CONTEXT Sum* sums, Pipeline pipeline, int row, int k_tiles, Strip* strip) {
  uint previous = 0;
  NO_UNROLL for (int i = 0; i < k_tiles; ++i, pipeline = advanced(pipeline, 1)) {
    await_k_tile(pipeline);
    wgmma_begin(WGMMA, sums);
    multiply_k_tile(sums, stage_address(pipeline), row, 0, 0, i > 0, 0);
    wgmma_commit_group();
    wgmma_wait_group(WGMMA, sums, 1);
    if (i > 0) release(previous);
    previous = empty_mbarrier(pipeline);
    store_next_piece(PASS strip);
  }
  wgmma_wait_group(WGMMA, sums, 0);
  release(previous);
  return pipeline;
}

#if SPLITS_F32
// The same for f32. The tensor cores round their sums towards zero, so they sum one K tile at a time, the
// smallest products first, and ordinary additions take it from there.
INLINE Pipeline main_loop_f32(float* sums, Pipeline pipeline, int row, int k_tiles) {
  float partial[SUMS];
  UNROLL for (int j = 0; j < SUMS; ++j) sums[j] = 0;
  NO_UNROLL for (int i = 0; i < (SHORT_SUM ? 1 : k_tiles); ++i, pipeline = advanced(pipeline, 1)) {
    const uint stage = stage_address(pipeline);
    await_k_tile(pipeline);
    wgmma_begin(WGMMA, partial);
    if (SHORT_SUM) wgmma_begin(WGMMA, sums);
    UNROLL for (int order = 2; order > 0; --order) {
      UNROLL for (int plane = 0; plane <= order; ++plane) {
        multiply_k_tile(partial, stage, row, plane, order - plane, order < 2 || plane > 0, 0);
      }
    }
    // In a short sum one rounding towards zero would show, so the largest products are kept apart.
    multiply_k_tile(SHORT_SUM ? sums : partial, stage, row, 0, 0, !SHORT_SUM, 0);
    wgmma_commit_group();
    wgmma_wait_group(WGMMA, partial, 0);
    if (SHORT_SUM) wgmma_wait_group(WGMMA, sums, 0);
    release(empty_mbarrier(pipeline));
    UNROLL for (int j = 0; j < SUMS; ++j) sums[j] += partial[j];
  }
  return pipeline;
}
#endif

#ifdef PARTS
// The same for 8-bit floats, of whose sums the tensor cores keep only 14 bits. While one consumer adds,
// another multiplies.
INLINE Pipeline main_loop_f8(float* sums, Pipeline pipeline, int row, int k_tiles) {
  float partial[SUMS / PARTS];
  UNROLL for (int j = 0; j < SUMS; ++j) sums[j] = 0;
  NO_UNROLL for (int i = 0; i < k_tiles; ++i, pipeline = advanced(pipeline, 1)) {
    await_k_tile(pipeline);
    UNROLL for (int part = 0; part < PARTS; ++part) {
      wgmma_begin(WGMMA, partial);
      multiply_k_tile(partial, stage_address(pipeline), row, 0, 0, false, part * (TILE_N / PARTS));
      wgmma_commit_group();
      wgmma_wait_group(WGMMA, partial, 0);
      if (part == PARTS - 1) release(empty_mbarrier(pipeline));
      UNROLL for (int j = 0; j < SUMS / PARTS; ++j) sums[part * (SUMS / PARTS) + j] += partial[j];
    }
  }
  return pipeline;
}
#endif

// Split-K, merged in the same launch. Each warp saves its sums and counts itself in. The last to do so adds
// up all the splits, in their own order so that the bits never vary, and is told to go on to the epilogue.
INLINE bool merge_splits(float* sums, global float4* partials, global uint* counters, Tile tile, int warp,
                         Arguments args) {
  const int owner = tile.number * CONSUMER_WARPS + warp;
  partials += (size_t)owner * arg_split_k * (SUMS / 4 * 32) + lane_id();
  UNROLL for (int j = 0; j < SUMS; j += 4) {
    partials[(tile.split * SUMS + j) * 8] = (float4)(sums[j], sums[j + 1], sums[j + 2], sums[j + 3]);
  }
  warp_barrier();
  const uint earlier = lane_id() == 0 ? count_in(counters + owner, arg_split_k) : 0;
  warp_barrier();
  if (from_lane(earlier, 0) != arg_split_k - 1) return false;

  // Small tiles take several splits at a time, so that enough loads are in flight.
  enum { together = SUMS < 64 ? 64 / SUMS : 1 };
  UNROLL for (int j = 0; j < SUMS; ++j) sums[j] = 0;
  NO_UNROLL for (int first = 0; first < arg_split_k; first += together) {
    UNROLL for (int i = 0; i < together * SUMS; i += 4) {
      const float4 more =
          load_shared_sums(partials + (first * SUMS + i) * 8, first + i / SUMS >= arg_split_k);
      UNROLL for (int j = 0; j < 4; ++j) sums[i % SUMS + j] += as_float(word_of(as_uint4(more), j));
    }
  }
  return true;
}

#include "prefetching.cl"

KERNEL gemm_wgmma(KERNEL_PARAMETERS) {
  PTX("//sm_90a-entry .minnctapersm " TEXT(RESIDENTS));
  // The swizzle goes by address, and repeats every 1,024 bytes.
  local uint4 memory[(1024 + EPILOGUE_BYTES + PIPELINE_BYTES) / 16];
  const uint subtiles = ((uint)(size_t)memory + 1023) & ~1023u;
  Pipeline pipeline = {subtiles + EPILOGUE_BYTES, 0, 0};
  // Through a shuffle, so that the compiler knows it to be the same in all lanes.
  const int warp = from_lane((uint)get_local_id(0) / 32, 0);
  maps += get_group_id(0) * 3 * TENSOR_MAP_BYTES;
  if (warp == A && BY_TMA(A)) describe_operand(A, maps, subtiles, a, args);
  if (warp == B && BY_TMA(B)) describe_operand(B, maps, subtiles, b, args);
  if (warp == OUTPUT && TMA_STORES)
    describe_to_tma(maps, subtiles, OUTPUT, output, OUTPUT_BYTES, COLUMNS(OUTPUT),
                    (uint2)(SUBTILE_COLUMNS, 16), args);
  // A warp sets up its mbarriers one after the other, so the warps that are free share them out.
  const uint stage = USES_TMA ? (warp == 3 ? lane_id() : STAGES) : (warp < 4 ? 4 * lane_id() + warp : STAGES);
  if (stage < STAGES) {
    mbarrier_init(full_mbarrier(advanced(pipeline, stage)), FULL_ARRIVALS);
    mbarrier_init(empty_mbarrier(advanced(pipeline, stage)), CONSUMER_WARPS);
    if (USES_TMA) proxy_fence();
  }
  if (!STARTS_EARLY || warp < CONSUMER_WARPS) await_mbarriers();

  if (warp >= CONSUMER_WARPS) {
#ifdef PRODUCER_REGISTERS
    give_up_registers(PRODUCER_REGISTERS);
#endif
    produce(PASS(warp - CONSUMER_WARPS) / 4, pipeline);
  } else {
#ifdef PRODUCER_REGISTERS
    take_registers(CONSUMER_REGISTERS);
#endif
    if (TMA_STORES && lane_id() == 0) acquire_tensor_map(maps + OUTPUT * TENSOR_MAP_BYTES);
    uint subtile_turn = 0;
    Strip strip = {subtiles + warp * SUBTILES * SUBTILE_BYTES};
#ifdef UPCOMING
    if (warp < 3) prefetch_upcoming(PASS warp);
#endif
    NO_UNROLL for (int work = get_group_id(0); work < arg_work; work += arg_groups) {
      const Tile tile = tile_of(work, args);
      const int first_row = tile.row + 16 * warp;
      uint bias[BIASES];
      float sums[SUMS];
      prefetch_bias(c, tile, first_row, bias, args);
#ifdef LINKS_STORES
      expect_strip(PASS & strip, tile, first_row, work < arg_groups);
#endif
#if SCALES
      const float scale = as_float(load_chunk(a_scale, 0, 4).x) * as_float(load_chunk(b_scale, 0, 4).x);
#endif
#if SPLITS_F32
      pipeline = main_loop_f32(sums, pipeline, warp / 4 * 64, tile.k_tiles);
#elif defined(PARTS)
      pipeline = main_loop_f8(sums, pipeline, warp / 4 * 64, tile.k_tiles);
#elif defined(INTEGER_SUMS)
      Sum words[SUMS];
      pipeline = main_loop(PASS words, pipeline, warp / 4 * 64, tile.k_tiles, &strip);
      UNROLL for (int j = 0; j < SUMS; ++j) sums[j] = as_float(words[j]);
#else
      pipeline = main_loop(PASS sums, pipeline, warp / 4 * 64, tile.k_tiles, &strip);
#endif
      if (first_row >= arg_count(ROWS(OUTPUT))) continue;
      if (SPLIT_K && !merge_splits(sums, (global float4*)partials, (global uint*)counters, tile, warp, args))
        continue;
#if SCALES
      UNROLL for (int j = 0; j < SUMS; ++j) sums[j] *= scale;
#endif
      const ulong failed = SPLITS_F32 ? failed_sums(sums) : 0;
#ifdef LINKS_STORES
      fill_strip(PASS & strip, sums, bias, tile, first_row, work < arg_groups);
#else
      epilogue(PASS sums, bias, tile, first_row, strip.start, &subtile_turn);
#endif
      if (SPLITS_F32) redo_sums(PASS failed, tile, first_row);
    }
#ifdef LINKS_STORES
    store_all_pieces(PASS & strip);
#endif
    if (TMA_STORES && lane_id() == 0) tma_wait_for_reads(0);
  }
}

// For tensorop 0.3
