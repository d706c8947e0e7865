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
//   PLAIN           1 if nothing is added to the scores and the scale is positive, so that they may stay
//   unscaled

// Each of these builds on those before it.
#include "portable.cl"

#include "elements.inc"

#include "attention_state.inc"
#include "swizzle.cl"
#include "tensor_cores.cl"
#include "warp_operations.cl"

#define OWN_ROWS (WARP_M / 8)
#define KEY_BLOCKS (TILE_KEYS / 8)
#define VALUE_BLOCKS (TILE_VALUES / 8)
// Chunks in a row in local memory.
#define PITCH(elements) ((elements) <= 32 ? (elements) / 8 : ((elements) + 63) / 64 * 8)
#define VALUES_START (16 * TILE_KEYS * PITCH(HEAD))
#define STAGE_BYTES (VALUES_START + 16 * TILE_KEYS * PITCH(TILE_VALUES))
// Weights are 2^LIFT times too large, so that small ones are not subnormal in f16.
#define LIFT (BFLOAT ? 0 : 14)
// Of an accumulator's elements, those of one of this work item's rows.
#define AT(array, row, block, i) array[(row) / 2][block][(row) % 2 * 2 + (i)]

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

INLINE float across_row(float value, bool sums) {
  UNROLL for (uint bit = 1; bit < 4; bit *= 2) {
    const float other = from_lane(value, bit);
    value = sums ? value + other : fmax(value, other);
  }
  return value;
}

// The tensor cores multiply a masked key's values by 0, which makes NaN of an infinity. This skips them.
INLINE void sum_again(CONTEXT Task task, Keys keys, Row row, float greatest, int column, float* sums) {
  UNROLL for (int i = 0; i < 2 * VALUE_BLOCKS; ++i) sums[i] = 0;
  const int query = STRIDED(arg_q_stride, task.sequence, row.head, row.query);
  _Pragma("unroll 1") for (int key = keys.first; key < keys.end; ++key) {
    const float bias = bias_of(PASS task, row, key);
    if (is_minus_infinity(bias)) continue;
    const int start = STRIDED(arg_k_stride, task.sequence, task.kv_head, key);
    float product = 0;
    _Pragma("unroll 1") for (int i = 0; i < arg_head_size; ++i) product =
        fma(REAL_AT(q, Q_TYPE, query + i), REAL_AT(k, K_TYPE, start + i), product);
    const float weight = weight_of(score_of(PASS product, bias), greatest) * (1 << LIFT);
    const int values = STRIDED(arg_v_stride, task.sequence, task.kv_head, key);
    UNROLL for (int i = 0; i < 2 * VALUE_BLOCKS; ++i) {
      sums[i] = fma(weight, REAL_AT(v, V_TYPE, values + min(column + i / 2 * 8 + i % 2, arg_value_size - 1)),
                    sums[i]);
    }
  }
}

INLINE void store_sums(CONTEXT Task task, int in_tile, int column, const float* sums, Shares shares) {
  const Row row = row_of(PASS task, in_tile);
  const float inverse = normalized(1.0f, shares.weights);
  UNROLL for (int i = 0; i < 2 * VALUE_BLOCKS; i += 2) {
    if (!row.present || column + 4 * i >= arg_value_size) continue;
#if SPLIT
    store_sum(PASS task, in_tile, column + 4 * i, sums[i], shares);
    store_sum(PASS task, in_tile, column + 4 * i + 1, sums[i + 1], shares);
#else
    y[(STRIDED(arg_y_stride, task.sequence, row.head, row.query) + column) / 2 + 2 * i] =
        packed_pair(sums[i] * inverse, sums[i + 1] * inverse);
#endif
  }
}

INLINE void work(CONTEXT int group, int item) {
  const Task task = group_task(PASS group);
  const Keys keys = keys_of(PASS task);
  const uint ring = address_of(scratch);
  const uint queries = ring + STAGES * STAGE_BYTES;
  const uint lane = (uint)item % 32;
  const uint top = (uint)item / 32 * WARP_M;
  const float to_base_2 = PLAIN ? scaled_product(PASS TO_BASE_2) : TO_BASE_2;
  copy_queries(PASS task, queries, item);
  UNROLL for (int i = 0; i < STAGES - 1; ++i)
      copy_keys_and_values(PASS task, keys.first + i * TILE_KEYS, keys.end, ring + i * STAGE_BYTES, item);

  float greatest[OWN_ROWS];
  float weights[OWN_ROWS];  // Of this work item's keys alone.
  float sums[OWN_ROWS / 2][VALUE_BLOCKS][4];
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    greatest[r] = MINUS_INFINITY;
    weights[r] = 0;
    UNROLL for (int j = 0; j < VALUE_BLOCKS; ++j) AT(sums, r, j, 0) = AT(sums, r, j, 1) = 0;
  }

  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  _Pragma("unroll 1") for (int first = keys.first; first < keys.end; first += TILE_KEYS) {
    wait_group();
    SYNCHRONIZE();
    copy_keys_and_values(PASS task, first + (STAGES - 1) * TILE_KEYS, keys.end, writing, item);

    float scores[OWN_ROWS / 2][KEY_BLOCKS][4];
    UNROLL for (int i = 0; i < OWN_ROWS * KEY_BLOCKS; ++i) AT(scores, i % OWN_ROWS, i / OWN_ROWS, 0) =
        AT(scores, i % OWN_ROWS, i / OWN_ROWS, 1) = 0;
    UNROLL for (int step = 0; step < HEAD / 16; ++step) {
      uint4 left[OWN_ROWS / 2];
      UNROLL for (int i = 0; i < OWN_ROWS / 2; ++i) {
        left[i] = ldmatrix(
            queries + swizzled_chunk(PITCH(HEAD), top + 16 * i + lane % 16, 2 * step + lane / 16), false);
      }
      UNROLL for (int j = 0; j < KEY_BLOCKS; j += 2) {
        const uint4 right = ldmatrix(
            reading + swizzled_chunk(PITCH(HEAD), 8 * j + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2),
            false);
        UNROLL for (int i = 0; i < OWN_ROWS / 2; ++i) {
          mma_sync(scores[i][j], left[i], right.xy);
          mma_sync(scores[i][j + 1], left[i], right.zw);
        }
      }
    }

    if (!PLAIN || has_bias(keys, first)) {
      UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
        const Row row = row_of(PASS task, top + 8 * r + lane / 4);
        UNROLL for (int i = 0; i < 2 * KEY_BLOCKS; ++i) {
          const float bias = bias_of(PASS task, row, first + i / 2 * 8 + lane % 4 * 2 + i % 2);
          const float product = AT(scores, r, i / 2, i % 2);
          AT(scores, r, i / 2, i % 2) = !PLAIN ? score_of(PASS product, bias) : bias == 0 ? product : bias;
        }
      }
    }
    // The online softmax: where a row's greatest score rises, what it has summed so far shrinks.
    UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
      float most = greatest[r];
      UNROLL for (int i = 0; i < 2 * KEY_BLOCKS; ++i) most = fmax(most, AT(scores, r, i / 2, i % 2));
      most = across_row(most, false);
      const float pivot = is_minus_infinity(most) ? 0 : most;
      const float shrink = quick_exp2((greatest[r] - pivot) * to_base_2);
      greatest[r] = most;
      weights[r] *= shrink;
      UNROLL for (int i = 0; i < 2 * VALUE_BLOCKS; ++i) AT(sums, r, i / 2, i % 2) *= shrink;
      UNROLL for (int i = 0; i < 2 * KEY_BLOCKS; ++i) {
        weights[r] += AT(scores, r, i / 2, i % 2) =
            quick_exp2(fma(AT(scores, r, i / 2, i % 2) - pivot, to_base_2, LIFT));
      }
    }

    UNROLL for (int step = 0; step < KEY_BLOCKS; step += 2) {
      uint4 left[OWN_ROWS / 2];
      UNROLL for (int i = 0; i < OWN_ROWS / 2; ++i) {
        left[i] = (uint4)(packed_pair(scores[i][step][0], scores[i][step][1]),
                          packed_pair(scores[i][step][2], scores[i][step][3]),
                          packed_pair(scores[i][step + 1][0], scores[i][step + 1][1]),
                          packed_pair(scores[i][step + 1][2], scores[i][step + 1][3]));
      }
      UNROLL for (int j = 0; j < VALUE_BLOCKS; j += 2) {
        const uint4 right = ldmatrix(
            reading + VALUES_START + swizzled_chunk(PITCH(TILE_VALUES), 8 * step + lane % 16, j + lane / 16),
            true);
        UNROLL for (int i = 0; i < OWN_ROWS / 2; ++i) {
          mma_sync(sums[i][j], left[i], right.xy);
          mma_sync(sums[i][j + 1], left[i], right.zw);
        }
      }
    }
    writing = reading;
    reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
  }

  // The epilogue.
  const int column = task.value_tile * TILE_VALUES + lane % 4 * 2;
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    const int in_tile = top + 8 * r + lane / 4;
    if (PLAIN) greatest[r] = scaled_product(PASS greatest[r]);
    weights[r] = across_row(weights[r], true);
    float own[2 * VALUE_BLOCKS];
    float probe = 0;
    UNROLL for (int i = 0; i < 2 * VALUE_BLOCKS; ++i) probe =
        fma(own[i] = AT(sums, r, i / 2, i % 2), 0.0f, probe);
    if (isnan(probe) && !isnan(weights[r]))
      sum_again(PASS task, keys, row_of(PASS task, in_tile), greatest[r], column, own);
    const Shares shares = shares_of(PASS task, in_tile, greatest[r], weights[r]);
    greatest[r] = shares.greatest;
    weights[r] = shares.weights;
    store_sums(PASS task, in_tile, column, own, shares);
  }
#if SPLIT
  SYNCHRONIZE_ALL();
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    if (lane % 4 == 0) store_weights(PASS task, top + 8 * r + lane / 4, greatest[r], weights[r]);
  }
#endif
}
