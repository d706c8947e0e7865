// Fused attention on NVIDIA's tensor cores, for f16 and bf16. A group keeps its queries in local memory,
// while keys and values pass through a pipeline of STAGES. Each warp has WARP_M rows to itself, so the online
// softmax needs only shuffles, and the weights go from one GEMM's accumulators to the next one's operand in
// registers.
//
//    queries --ldmatrix--+                     +--ldmatrix, transposed-- values
//                        v                     v
//    keys --ldmatrix--> mma.sync --softmax--> mma.sync --> sums
//
// From the host:
//   HEAD            the head size, rounded up to 16
//   WARP_M, STAGES  16 or 32; tiles of keys in the pipeline

// Each of these builds on those before it.
#include "elements.inc"

#include "swizzle.cl"
#include "tensor_cores.cl"

#include "attention_fragments.cl"

#define FRAGMENTS (WARP_M / 16)
// Chunks in a row in local memory.
#define PITCH(elements) ((elements) <= 32 ? (elements) / 8 : ((elements) + 63) / 64 * 8)
#define VALUES_START (16 * TILE_KEYS * PITCH(HEAD))
#define STAGE_BYTES (VALUES_START + 16 * TILE_KEYS * PITCH(TILE_VALUES))

// Rows from `first` on, of which those from `end` on, and the columns from `columns` on, become zeros.
INLINE void copy_rows_async(uint target, global const uint* start, int stride, int first, int end,
                            int columns, int width, uint item) {
  const uint pitch = PITCH(width);
  UNROLL for (uint i = 0; i < TILE_KEYS * pitch; i += GROUP_SIZE) {
    const uint row = (i + item) / pitch;
    const int column = (i + item) % pitch;
    const bool inside = first + (int)row < end && 8 * column < columns;
    copy_async(target + swizzled_chunk(pitch, row, column),
               (global const uint4*)start + (inside ? (first + row) * (stride / 8) + column : 0), inside,
               first < end && row < TILE_KEYS && 8 * column < width, false);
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
               inside, true, false);
  }
}

INLINE void work(CONTEXT int group, int item) {
  const Task task = group_task(PASS group);
  const Keys keys = keys_of(PASS task);
  const uint ring = address_of(scratch);
  const uint queries = ring + STAGES * STAGE_BYTES;
  const uint lane = (uint)item % 32;
  const uint top = (uint)item / 32 * WARP_M;
  copy_queries(PASS task, queries, item);
  UNROLL for (int i = 0; i < STAGES - 1; ++i)
      copy_keys_and_values(PASS task, keys.first + i * TILE_KEYS, keys.end, ring + i * STAGE_BYTES, item);

  Softmax softmax[FRAGMENTS];
  float sums[FRAGMENTS][SUMS];
  UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
    softmax[f] = empty_softmax();
    UNROLL for (int i = 0; i < SUMS; ++i) sums[f][i] = 0;
  }

  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  _Pragma("unroll 1") for (int first = keys.first; first < keys.end; first += TILE_KEYS) {
    wait_group();
    SYNCHRONIZE();
    copy_keys_and_values(PASS task, first + (STAGES - 1) * TILE_KEYS, keys.end, writing, item);

    float scores[FRAGMENTS][SCORES];
    UNROLL for (int i = 0; i < FRAGMENTS * SCORES; ++i) scores[i / SCORES][i % SCORES] = 0;
    UNROLL for (int step = 0; step < HEAD / 16; ++step) {
      uint4 left[FRAGMENTS];
      UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
        left[f] = ldmatrix(
            queries + swizzled_chunk(PITCH(HEAD), top + 16 * f + lane % 16, 2 * step + lane / 16), false);
      }
      UNROLL for (int j = 0; j < TILE_KEYS / 8; j += 2) {
        const uint4 right = ldmatrix(
            reading + swizzled_chunk(PITCH(HEAD), 8 * j + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2),
            false);
        UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
          mma_sync(scores[f] + 4 * j, left[f], right.xy);
          mma_sync(scores[f] + 4 * j + 4, left[f], right.zw);
        }
      }
    }

    UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
      online_softmax(PASS task, keys, top + 16 * f, first, fetch_mask(PASS task, top + 16 * f, first),
                     scores[f], softmax + f);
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
            reading + VALUES_START + swizzled_chunk(PITCH(TILE_VALUES), 8 * step + lane % 16, j + lane / 16),
            true);
        UNROLL for (int f = 0; f < FRAGMENTS; ++f) {
          mma_sync(sums[f] + 4 * j, left[f], right.xy);
          mma_sync(sums[f] + 4 * j + 4, left[f], right.zw);
        }
      }
    }
    writing = reading;
    reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
  }
  UNROLL for (int f = 0; f < FRAGMENTS; ++f)
      finish_fragment(PASS task, keys, top + 16 * f, sums[f], softmax[f]);
}

#include "entry.cl"

// For tensorop 0.3
