// The producers of gemm_wgmma: warpgroups that take turns to fill a stage of the pipeline with a K tile of A
// and of B. An operand comes by one of these loaders:
//
//    TMA       a plain, aligned matrix of 16-bit floats; one work item asks for the whole K tile
//    ALONG_K   neighbouring work items take neighbouring chunks of k
//    ALONG_MN  the same along mn, which makes the K tile MN-major
//    GATHER    a lane for each mn, which reads single elements and so suits any layout
//    DECODE    weights that are quantised in blocks, as wgmma_decoder.cl says
//
// Aligned 16-bit chunks go by cp.async. The others pass through registers, where f32 is split.
//
// From the host:
//   PRODUCERS        warpgroups
//   LOADER(operand)  one of the above
//   REUSED(operand)  1 if a pixel is so short that the patches of one K tile share most of their chunks
//   LANES(operand)   elements that one aligned read can take

#define TMA 0
#define ALONG_K 1
#define ALONG_MN 2
#define GATHER 3
#define DECODE 4

#ifdef WEIGHT_BITS
#include "wgmma_decoder.cl"
#endif

#define BY_TMA(operand) (LOADER(operand) == TMA)
#define BY_CP_ASYNC(operand) (!BY_TMA(operand) && STORED_BYTES(operand) == 2 && LANES(operand) > 1)
#define BY_REGISTERS(operand) (!BY_TMA(operand) && !BY_CP_ASYNC(operand))
#define EITHER(by) (by(A) || by(B))
#define FULL_ARRIVALS \
  (EITHER(BY_TMA) + WARPGROUP * EITHER(BY_CP_ASYNC) + WARPGROUP / 32 * EITHER(BY_REGISTERS))

// A chunk is what one instruction puts in local memory, and is read in pieces of LANES.
#define CHUNK(operand) \
  (BY_CP_ASYNC(operand) ? LANES(operand) : SPLITS_F32 && LOADER(operand) != GATHER ? 4 : 8)
#define PIECES(operand) (CHUNK(operand) / LANES(operand))
// Work items side by side.
#define WIDTH(operand) ((K_MAJOR(operand) ? TILE_K : 64) / CHUNK(operand))
// A work item's chunks are a grid, with these distances and counts.
#define MN_STEP(operand) (LOADER(operand) == GATHER ? 32 : K_MAJOR(operand) ? WARPGROUP / WIDTH(operand) : 64)
#define K_STEP(operand) \
  (LOADER(operand) == GATHER ? 8 : K_MAJOR(operand) ? TILE_K : WARPGROUP / WIDTH(operand))
#define MN_CHUNKS(operand)                      \
  (BY_TMA(operand) || LOADER(operand) == DECODE \
       ? 0                                      \
       : (TILE_MN(operand) + MN_STEP(operand) - 1) / MN_STEP(operand))
#define K_CHUNKS(operand)                       \
  (BY_TMA(operand) || LOADER(operand) == DECODE \
       ? 0                                      \
       : (LOADER(operand) == GATHER ? TILE_K / 4 : TILE_K) / K_STEP(operand))
#define MN_PIECES(operand) (K_MAJOR(operand) ? 1 : PIECES(operand))
#define K_PIECES(operand) (K_MAJOR(operand) ? PIECES(operand) : 1)
#define K_PLACES(operand) (K_CHUNKS(operand) * K_PIECES(operand))
#define HELD_CHUNKS(operand) (MN_CHUNKS(operand) * K_CHUNKS(operand))
#define TMA_BOXES(operand) (K_MAJOR(operand) ? PLANES : TILE_MN(operand) / 64)
#define MN_PLACES(operand) (MN_CHUNKS(operand) * MN_PIECES(operand))
#define HELD_ELEMENTS(operand) (HELD_CHUNKS(operand) * CHUNK(operand))
// The compiler unrolls a loop only if it knows a bound before it inlines the function.
#define FOR_EACH(i, count) \
  UNROLL for (int i = 0; i < (count(A) > count(B) ? count(A) : count(B)); ++i) if (i < count(operand))

INLINE uint producer_item(void) {
  return (uint)get_local_id(0) % WARPGROUP;
}

INLINE uint chunk_mn(int operand, int i) {
  const uint item = producer_item();
  if (LOADER(operand) == GATHER) return lane_id() + i * MN_STEP(operand);
  return (K_MAJOR(operand) ? item / WIDTH(operand) : item % WIDTH(operand) * CHUNK(operand)) +
         i * MN_STEP(operand);
}

INLINE uint chunk_k(int operand, int j) {
  const uint item = producer_item();
  if (LOADER(operand) == GATHER) return item / 32 * (TILE_K / 4) + j * K_STEP(operand);
  return (K_MAJOR(operand) ? item % WIDTH(operand) * CHUNK(operand) : item / WIDTH(operand)) +
         j * K_STEP(operand);
}

// False only where the tile ends between two steps.
INLINE bool has_chunk(int operand, int i) {
  return (i + 1) * MN_STEP(operand) <= TILE_MN(operand) || chunk_mn(operand, i) < TILE_MN(operand);
}

// A step along mn is a multiple of eight rows or a whole panel, so it leaves the swizzle alone.
INLINE uint chunk_offset(int operand, int i, int j) {
  const uint first = stage_offset(operand, chunk_mn(operand, 0), chunk_k(operand, j));
  if (K_MAJOR(operand) && MN_STEP(operand) % 8 != 0)
    return stage_offset(operand, chunk_mn(operand, i), chunk_k(operand, j));
  return first + i * MN_STEP(operand) * 2 * TILE_K;
}

// What stays the same for a work item's pieces at every k.
INLINE void find_rows(int operand, Tile tile, Place* rows, Arguments args) {
  FOR_EACH (i, MN_PLACES) {
    const int mn = chunk_mn(operand, i / MN_PIECES(operand)) + i % MN_PIECES(operand) * LANES(operand);
    rows[i] = row_of(operand, tile, (operand == A ? tile.row : tile.column) + mn, args);
  }
}

// Starts the reads of one K tile: into `held`, or with cp.async into the stage.
INLINE void read_k_tile(int operand, global const uchar* tensor, const Place* rows, int k, uint* held,
                        uint stage, Arguments args) {
  // A gathering warp's lanes all want the same columns, so each works out one.
  const bool shares = LOADER(operand) == GATHER && !HAS_ONE_AXIS(COLUMNS(operand));
  const Place own = place_of(COLUMNS(operand), k + chunk_k(operand, 0) + lane_id(), args);
  FOR_EACH (j, K_PLACES) {
    const int k_chunk = j / K_PIECES(operand);
    const int k_lane = j % K_PIECES(operand) * LANES(operand);
    const Place column = shares ? (Place){from_lane(own.offset, j), from_lane(own.bits, j)}
                                : place_of(COLUMNS(operand), k + chunk_k(operand, k_chunk) + k_lane, args);
    FOR_EACH (i, MN_PLACES) {
      const int mn_chunk = i / MN_PIECES(operand);
      global const uchar* source = LOADER(operand) == GATHER
                                       ? address_in_row(tensor, rows[i], column, STORED_BYTES(operand))
                                       : address_of(tensor, rows[i], column, STORED_BYTES(operand));
      if (BY_CP_ASYNC(operand)) {
        UNROLL for (int plane = 0; plane < PLANES; ++plane) {
          if (!has_chunk(operand, i)) continue;
          copy_async(stage + chunk_offset(operand, i, j) + plane * PLANE_BYTES(operand),
                     source + 2l * plane * arg_plane_stride(operand), outside(rows[i], column),
                     2 * LANES(operand), REUSED(operand));
        }
        continue;
      }
      const uint4 piece = load_unless(source, outside(rows[i], column), INPUT_BYTES * LANES(operand));
      const int first = (k_chunk * MN_CHUNKS(operand) + mn_chunk) * CHUNK(operand) + k_lane +
                        i % MN_PIECES(operand) * LANES(operand);
      FOR_EACH (lane, LANES) held[first + lane] = word_of(piece, lane);
    }
  }
}

// A chunk with an element that has no exact parts gets NaNs, which make the consumer redo the sums that they
// reach.
INLINE void store_split(uint address, int plane_bytes, const uint* elements, int count) {
  uint parts[3][4] = {{0}};
  uint lost = 0;
  UNROLL for (int i = 0; i < 4; ++i) {
    if (2 * i >= count) continue;
    const SplitPair pair = split_pair(elements[2 * i], elements[2 * i + 1]);
    UNROLL for (int plane = 0; plane < 3; ++plane) parts[plane][i] = pair.parts[plane];
    lost |= pair.rests.x | pair.rests.y;
  }
  UNROLL for (int plane = 0; plane < 3; ++plane) {
    const uint4 words = (uint4)(parts[plane][0], parts[plane][1], parts[plane][2], parts[plane][3]);
    store_local(address + plane * plane_bytes, plane == 2 && is_inexact(lost) ? (uint4)(~0u) : words,
                2 * count);
  }
}

INLINE void store_held(int operand, const uint* held, uint stage) {
  FOR_EACH (chunk, HELD_CHUNKS) {
    const int i = chunk % MN_CHUNKS(operand);
    const uint address = stage + chunk_offset(operand, i, chunk / MN_CHUNKS(operand));
    const uint* elements = held + chunk * CHUNK(operand);
    if (!has_chunk(operand, i)) continue;
    if (SPLITS_F32) {
      store_split(address, PLANE_BYTES(operand), elements, CHUNK(operand));
    } else {
      store_local(address,
                  (uint4)(halves(elements[0], elements[1], false), halves(elements[2], elements[3], false),
                          halves(elements[4], elements[5], false), halves(elements[6], elements[7], false)),
                  16);
    }
  }
}

INLINE void describe_operand(int operand, global uchar* maps, uint drafts, global const uchar* tensor,
                             Arguments args) {
  describe_to_tma(maps, drafts, operand, tensor, 2, K_MAJOR(operand) ? COLUMNS(operand) : ROWS(operand),
                  K_MAJOR(operand) ? (uint2)(TILE_K, TILE_MN(operand)) : (uint2)(64, TILE_K), args);
}

INLINE void ask_tma(int operand, global const uchar* maps, Tile tile, int k, Pipeline pipeline,
                    Arguments args) {
  const int mn = operand == A ? tile.row : tile.column;
  const uint start = matrix_start(operand, tile, args);
  // One for each plane, or each panel: only K-major operands have planes.
  FOR_EACH (box, TMA_BOXES) {
    const int matrix =
        over_map_stride(operand, start + (K_MAJOR(operand) ? box * arg_plane_stride(operand) : 0));
    tma_load(stage_address(pipeline) + K_TILE_START(operand) +
                 box * (K_MAJOR(operand) ? PLANE_BYTES(operand) : PANEL_BYTES),
             maps + operand * TENSOR_MAP_BYTES,
             K_MAJOR(operand) ? (int3)(k, mn, matrix) : (int3)(mn + 64 * box, k, matrix),
             full_mbarrier(pipeline));
  }
}

#define USES_TMA (EITHER(BY_TMA) || TMA_STORES)
// Whether the producers find their first rows while the mbarriers are being set up.
#define STARTS_EARLY (!EITHER(BY_TMA))
#define await_mbarriers() named_barrier_wait(0, GROUP_SIZE)

INLINE void produce(CONTEXT int producer, Pipeline pipeline) {
  const bool asks = EITHER(BY_TMA) && producer_item() == 0;
  if (BY_TMA(A) && BY_TMA(B) && !asks) return;
  if (asks && BY_TMA(A)) acquire_tensor_map(maps + A * TENSOR_MAP_BYTES);
  if (asks && BY_TMA(B)) acquire_tensor_map(maps + B * TENSOR_MAP_BYTES);
  // To a new mbarrier the phase before its first is over, so the first round of the stages does not wait.
  pipeline.stage = producer;
  pipeline.parity = 1;
  int turn = producer;
  NO_UNROLL for (int work = get_group_id(0); work < arg_work; work += arg_groups) {
    const Tile tile = tile_of(work, args);
    Place a_rows[MN_PLACES(A) + 1], b_rows[MN_PLACES(B) + 1];
    if (turn < tile.k_tiles) {
      find_rows(A, tile, a_rows, args);
      find_rows(B, tile, b_rows, args);
    }
#ifdef WEIGHT_BITS
    Coded upcoming[CODED_CHUNKS];
    read_coded(PASS upcoming, tile, (tile.first_k_tile + turn) * TILE_K);
#endif
    if (STARTS_EARLY && work < arg_groups) await_mbarriers();
    NO_UNROLL for (; turn < tile.k_tiles; turn += PRODUCERS, pipeline = advanced(pipeline, PRODUCERS)) {
      const int k = (tile.first_k_tile + turn) * TILE_K;
      const uint stage = stage_address(pipeline);
      uint a_held[HELD_ELEMENTS(A) + 1], b_held[HELD_ELEMENTS(B) + 1];
      if (BY_REGISTERS(A)) read_k_tile(A, a, a_rows, k, a_held, stage, args);
      if (BY_REGISTERS(B)) read_k_tile(B, b, b_rows, k, b_held, stage, args);
#ifdef WEIGHT_BITS
      Coded coded[CODED_CHUNKS];
      UNROLL for (int i = 0; i < CODED_CHUNKS; ++i) coded[i] = upcoming[i];
      read_coded(PASS upcoming, tile, k + PRODUCERS * TILE_K);
#endif
      mbarrier_wait(empty_mbarrier(pipeline), pipeline.parity);
      if (asks) {
        mbarrier_expect(full_mbarrier(pipeline),
                        PLANES * (BY_TMA(A) * PLANE_BYTES(A) + BY_TMA(B) * PLANE_BYTES(B)));
        if (BY_TMA(A)) ask_tma(A, maps, tile, k, pipeline, args);
        if (BY_TMA(B)) ask_tma(B, maps, tile, k, pipeline, args);
      }
      if (BY_CP_ASYNC(A)) read_k_tile(A, a, a_rows, k, a_held, stage, args);
      if (BY_CP_ASYNC(B)) read_k_tile(B, b, b_rows, k, b_held, stage, args);
      if (EITHER(BY_CP_ASYNC)) mbarrier_arrive_after_copies(full_mbarrier(pipeline));
      if (!EITHER(BY_REGISTERS)) continue;
      if (BY_REGISTERS(A)) store_held(A, a_held, stage);
      if (BY_REGISTERS(B)) store_held(B, b_held, stage);
#ifdef WEIGHT_BITS
      store_decoded(PASS coded, k, stage);
#endif
      proxy_fence();
      warp_barrier();
      if (lane_id() == 0) mbarrier_arrive(full_mbarrier(pipeline));
    }
    turn -= tile.k_tiles;
  }
  if (EITHER(BY_CP_ASYNC)) PTX("cp.async.wait_all;" ::: "memory");
}

// For tensorop 0.3
