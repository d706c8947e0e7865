// Fused attention on NVIDIA's tensor cores, for f16 and bf16. A group keeps its queries in local memory,
// while keys and values pass through a pipeline of STAGES. Each warp has WARP_M rows to itself, so the online
// softmax needs only shuffles, and the weights go from one GEMM's accumulators to the next one's operand in
// registers. Where the rows are too few to fill the device, KEY_WARPS warps have the same rows, and each
// takes one tile of a step's keys.
//
//    queries --ldmatrix--+                     +--ldmatrix, transposed-- values
//                        v                     v
//    keys --ldmatrix--> mma.sync --softmax--> mma.sync --> sums
//
// From the host:
//   HEAD            the head size, rounded up to 16
//   WARP_M, STAGES  16 or 32; steps in the pipeline
//   KEY_WARPS       tiles of keys in a step

// Each of these builds on those before it.
#include "elements.inc"

#include "swizzle.cl"
#include "tensor_cores.cl"

#include "attention_fragments.cl"

#define FRAGMENTS (WARP_M / 16)
// Chunks in a row in local memory.
#define PITCH(elements) ((elements) <= 32 ? (elements) / 8 : ((elements) + 63) / 64 * 8)
#define STEP_KEYS (KEY_WARPS * TILE_KEYS)
#define ROW_ITEMS (GROUP_SIZE / KEY_WARPS)
#define VALUES_START (16 * STEP_KEYS * PITCH(HEAD))
#define STAGE_BYTES (VALUES_START + 16 * STEP_KEYS * PITCH(TILE_VALUES))

// Rows from `first` on, of which those from `end` on, and the columns from `columns` on, become zeros.
INLINE void copy_rows_async(uint target, global const uint* start, int stride, int first, int end,
                            int columns, int width, uint item) {
  const uint pitch = PITCH(width);
  UNROLL for (uint i = 0; i < STEP_KEYS * pitch; i += GROUP_SIZE) {
    const uint row = (i + item) / pitch;
    const int column = (i + item) % pitch;
    const bool inside = first + (int)row < end && 8 * column < columns;
    copy_async(target + swizzled_chunk(pitch, row, column),
               (global const uint4*)start + (inside ? (first + row) * (stride / 8) + column : 0), inside,
               first < end && row < STEP_KEYS && 8 * column < width, false);
  }
}

INLINE void copy_keys_and_values(CONTEXT Task task, int first, int end, uint stage, uint item) {
  const int column = task.value_tile * TILE_VALUES;
  copy_rows_async(stage, k + STRIDED(arg_k_stride, task.sequence, task.kv_head, 0) / 2, arg_k_stride(2),
                  first, end, arg_head_size, HEAD, item);
  copy_rows_async(stage + VALUES_START,
                  v + (STRIDED(arg_v_stride, task.sequence, task.kv_head, 0) + column) / 2, arg_v_stride(2),
                  first, end, arg_value_size - column, TILE_VALUES, item);
  commit_group();
}

INLINE void copy_queries(CONTEXT Task task, uint target, uint item) {
  UNROLL for (uint i = 0; i < TILE_ROWS * PITCH(HEAD); i += GROUP_SIZE) {
    const uint line = (i + item) / PITCH(HEAD);
    const int column = (i + item) % PITCH(HEAD);
    const Row row = row_of(PASS task, line);
    const bool inside = 8 * column < arg_head_size;
    copy_async(target + swizzled_chunk(PITCH(HEAD), line, column),
               (global const uint4*)q + STRIDED(arg_q_stride, task.sequence, row.head, row.query) / 8 +
                   (inside ? column : 0),
               inside, line < TILE_ROWS, false);
  }
}

// The first warp of each row takes in the others' sums.
INLINE void merge_key_warps(CONTEXT uint part, uint item, float* sums, Softmax* state) {
  local float4* all = (local float4*)scratch + item % ROW_ITEMS;
  enum { pitch = (SUMS / 4 + 1) * ROW_ITEMS };
  SYNCHRONIZE();
  if (part > 0) {
    all[(part - 1) * pitch] =
        (float4)(state->greatest[0], state->greatest[1], state->weights[0], state->weights[1]);
    UNROLL for (int i = 0; i < SUMS; i += 4) {
      all[(part - 1) * pitch + (i / 4 + 1) * ROW_ITEMS] =
          (float4)(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
    }
  }
  SYNCHRONIZE();
  if (part > 0) return;
  float2 most = (float2)(state->greatest[0], state->greatest[1]);
  UNROLL for (int other = 0; other < KEY_WARPS - 1; ++other) most = fmax(most, all[other * pitch].xy);
  UNROLL for (int r = 0; r < 2; ++r) {
    raise_greatest(PASS state, r, r == 0 ? most.x : most.y);
    state->weights[r] *= state->shrink[r];
  }
  shrink_sums(sums, *state);
  UNROLL for (int other = 0; other < KEY_WARPS - 1; ++other) {
    const float4 totals = all[other * pitch];
    const float2 share = (float2)(shrink_for(PASS totals.x, most.x), shrink_for(PASS totals.y, most.y));
    state->weights[0] = fma(totals.z, share.x, state->weights[0]);
    state->weights[1] = fma(totals.w, share.y, state->weights[1]);
    UNROLL for (int i = 0; i < SUMS; i += 4) {
      const float4 more = all[other * pitch + (i / 4 + 1) * ROW_ITEMS];
      sums[i] = fma(more.x, share.x, sums[i]);
      sums[i + 1] = fma(more.y, share.x, sums[i + 1]);
      sums[i + 2] = fma(more.z, share.y, sums[i + 2]);
      sums[i + 3] = fma(more.w, share.y, sums[i + 3]);
    }
  }
}

INLINE void work(CONTEXT int group, int item) {
  const Task task = group_task(PASS group);
  const Keys keys = keys_of(PASS task);
  const uint queries = address_of(scratch);
  const uint ring = queries + 16 * TILE_ROWS * PITCH(HEAD);
  const uint lane = (uint)item % 32;
  const uint top = (uint)item % ROW_ITEMS / 32 * WARP_M;
  const uint part = KEY_WARPS == 1 ? 0 : (uint)item / ROW_ITEMS;
  copy_queries(PASS task, queries, item);
  UNROLL for (int i = 0; i < STAGES - 1; ++i)
      copy_keys_and_values(PASS task, keys.first + i * STEP_KEYS, keys.end, ring + i * STAGE_BYTES, item);

  Softmax softmax[FRAGMENTS];
  float sums[FRAGMENTS][SUMS];
  UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
    softmax[f] = empty_softmax();
    UNROLL for (int i = 0; i < SUMS; ++i) sums[f][i] = 0;
  }

  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  _Pragma("unroll 1") for (int step_first = keys.first; step_first < keys.end; step_first += STEP_KEYS) {
    // A tile beyond the group's keys is masked like one beyond all keys.
    const int first =
        step_first + (int)part * TILE_KEYS < keys.end ? step_first + part * TILE_KEYS : arg_keys;
    const uint tile_keys = reading + 16 * part * TILE_KEYS * PITCH(HEAD);
    const uint tile_values = reading + VALUES_START + 16 * part * TILE_KEYS * PITCH(TILE_VALUES);
    MaskTile fetched = fetch_mask(PASS task, top, first);
    wait_group();
    SYNCHRONIZE();
    copy_keys_and_values(PASS task, step_first + (STAGES - 1) * STEP_KEYS, keys.end, writing, item);

    float scores[FRAGMENTS][SCORES];
    UNROLL for (int i = 0; i < FRAGMENTS * SCORES; ++i) scores[i / SCORES][i % SCORES] = 0;
    UNROLL for (int step = 0; step < HEAD / 16; ++step) {
      uint4 left[FRAGMENTS];
      UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
        left[f] = ldmatrix(
            queries + swizzled_chunk(PITCH(HEAD), top + 16 * f + lane % 16, 2 * step + lane / 16), false);
      }
      UNROLL for (int j = 0; j < TILE_KEYS / 8; j += 2) {
        const uint4 right = ldmatrix(tile_keys + swizzled_chunk(PITCH(HEAD), 8 * j + lane / 16 * 8 + lane % 8,
                                                                2 * step + lane / 8 % 2),
                                     false);
        UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
          mma_sync(scores[f] + 4 * j, left[f], right.xy);
          mma_sync(scores[f] + 4 * j + 4, left[f], right.zw);
        }
      }
    }

    UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
      if (f > 0) fetched = fetch_mask(PASS task, top + 16 * f, first);
      online_softmax(PASS task, keys, top + 16 * f, first, fetched, scores[f], softmax + f);
      shrink_sums(sums[f], softmax[f]);
    }

    UNROLL for (int step = 0; step < TILE_KEYS / 8; step += 2) {
      uint4 left[FRAGMENTS];
      UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
        const float* weights = scores[f] + 4 * step;
        left[f] = (uint4)(packed_pair(weights[0], weights[1]), packed_pair(weights[2], weights[3]),
                          packed_pair(weights[4], weights[5]), packed_pair(weights[6], weights[7]));
      }
      UNROLL for (int j = 0; j < TILE_VALUES / 8; j += 2) {
        const uint4 right = ldmatrix(
            tile_values + swizzled_chunk(PITCH(TILE_VALUES), 8 * step + lane % 16, j + lane / 16), true);
        UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
          mma_sync(sums[f] + 4 * j, left[f], right.xy);
          mma_sync(sums[f] + 4 * j + 4, left[f], right.zw);
        }
      }
    }
    writing = reading;
    reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
  }
  UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
    if (KEY_WARPS > 1) merge_key_warps(PASS part, item, sums[f], softmax + f);
    finish_fragment(PASS task, keys, part == 0 ? top + 16 * f : ROWS, sums[f], softmax[f]);
  }
}

#include "entry.cl"

// For tensorop 0.3
