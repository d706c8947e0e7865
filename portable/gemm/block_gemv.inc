// Multiplies a few rows of A by weights that are quantised in blocks, reading those once. A task is THREAD_M rows by
// THREAD_N columns. Its ROW_THREADS work items take the chunks of K in turn, and then add up their sums. A chunk's
// products are summed before its scale is applied.
//
// From the host:
//   FACTOR_TYPE            that of A and the scales
//   THREAD_M, THREAD_N     a task's rows and columns
//   arg_row_blocks         tasks that have the same columns
//   arg_chunks, arg_pitch  chunks of codes that a column has within K, and from one column to the next

#include "gemm_epilogue.inc"
#include "block_weights.inc"
#include "subnormal_factors.inc"

#define Acc Real
#define ROW_COMBINE(a, b) ((a) + (b))
#include "row_lanes.inc"

#define SUMS (THREAD_M * THREAD_N)
#define A_LANES (16 / INPUT_BYTES)

INLINE Coded load_weights(CONTEXT int column, int chunk) {
  int own = min(column, arg_n - 1);
  return with_block(PASS LOAD_CHUNK(b_matrix, own * arg_pitch + chunk, CODE_BYTES), own, chunk * CHUNK_WEIGHTS);
}

// Four elements of A, from the place `first` in a chunk of weights.
INLINE float4 load_four(CONTEXT int row, int chunk, int first) {
  int index = (min(row, arg_m - 1) * arg_chunks + chunk) * (CHUNK_WEIGHTS / A_LANES) + first / A_LANES;
  uint4 loaded = LOAD_CHUNK(a_matrix, index, 16);
  int lane = first % A_LANES;
  return make_float4(VALUE(element(loaded, lane, INPUT_BYTES)), VALUE(element(loaded, lane + 1, INPUT_BYTES)),
                     VALUE(element(loaded, lane + 2, INPUT_BYTES)), VALUE(element(loaded, lane + 3, INPUT_BYTES)));
}

INLINE float4 four_codes(Coded coded, int first) {
  return centred_codes(word_of(coded.codes, first / WORD_WEIGHTS) >> (first % WORD_WEIGHTS * WEIGHT_BITS),
                       ZERO_VALUE(coded.zero));
}

// With each weight scaled before it is used, and with subnormals in mind.
INLINE Real careful_sum(CONTEXT int row, int column, int first_chunk, int end) {
  Real sum = 0.0f;
  NO_UNROLL for (int chunk = first_chunk; chunk < end; chunk += ROW_THREADS) {
    Coded coded = load_weights(PASS column, chunk);
    NO_UNROLL for (int first = OPAQUE_ZERO; first < CHUNK_WEIGHTS; first += 4) {
      uint4 a = as_uint4(load_four(PASS row, chunk, first));
      uint4 codes = as_uint4(four_codes(coded, first));
      NO_UNROLL for (int i = OPAQUE_ZERO; i < 4; ++i) {
        Real weight = exactly(product_if(true, as_float(word_of(codes, i)), VALUE(coded.scale)));
        if (chunk * CHUNK_WEIGHTS + first + i < arg_k) sum = multiply_add_if(true, as_float(word_of(a, i)), weight, sum);
      }
    }
  }
  return sum;
}

INLINE void work(CONTEXT int group, int item) {
  int row_lane = modulo_constant(item, ROW_THREADS);
  int task = group * (GROUP_SIZE / ROW_THREADS) + divide_by_constant(item, ROW_THREADS);
  int column = over_row_blocks(task) * THREAD_N;
  int row = (task - over_row_blocks(task) * arg_row_blocks) * THREAD_M;
  int start = arg_first_split * (arg_split_length / CHUNK_WEIGHTS);
  int end = min(start + arg_split_length / CHUNK_WEIGHTS, arg_chunks);

  uint watch = NEW_WATCH;
  Real sums[SUMS];
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] = 0.0f;
  for (int chunk = start + row_lane; chunk < end; chunk += ROW_THREADS) {
    Coded coded[THREAD_N];
    float4 unscaled[SUMS];
    UNROLL for (int j = 0; j < THREAD_N; ++j) coded[j] = load_weights(PASS column + j, chunk);
    UNROLL for (int i = 0; i < SUMS; ++i) unscaled[i] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    UNROLL for (int first = 0; first < CHUNK_WEIGHTS; first += 4) {
      float4 codes[THREAD_N];
      UNROLL for (int j = 0; j < THREAD_N; ++j) codes[j] = four_codes(coded[j], first);
      UNROLL for (int i = 0; i < THREAD_M; ++i) {
        float4 a = load_four(PASS row + i, chunk, first);
        watch = watched(watched(watched(watched(watch, a.x), a.y), a.z), a.w);
        UNROLL for (int j = 0; j < THREAD_N; ++j)
          unscaled[i * THREAD_N + j] = multiply_add(a, codes[j], unscaled[i * THREAD_N + j]);
      }
    }
    UNROLL for (int i = 0; i < SUMS; ++i) {
      Real scale = VALUE(coded[i % THREAD_N].scale);
      watch = watched(watch, scale);
      sums[i] += ((unscaled[i].x + unscaled[i].y) + (unscaled[i].z + unscaled[i].w)) * scale;
    }
  }
  // An unscaled sum may overflow where the true one does not, and an infinite scale may hide a NaN.
  Real probe = 0.0f;
  UNROLL for (int i = 0; i < SUMS; ++i) probe += sums[i];
  if ((FACTOR_TYPE != F16 && saw_subnormal(watch)) || !isfinite(probe)) {
    NO_UNROLL for (int i = OPAQUE_ZERO; i < SUMS; ++i) {
      Real sum = careful_sum(PASS row + i / THREAD_N, column + i % THREAD_N, start + row_lane, end);
      UNROLL for (int j = 0; j < SUMS; ++j) sums[j] = j == i ? sum : sums[j];
    }
  }
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] = reduce_row_lanes(PASS sums[i], row_lane);
  if (row_lane > 0) return;
  UNROLL for (int i = 0; i < SUMS; i += OUTPUT_LANES) {
    Real chunk[OUTPUT_LANES];
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) chunk[lane] = sums[i + lane];
    store_sums(PASS make_int4(0, 0, 0, 0), 0, row + i / THREAD_N, column + i % THREAD_N, chunk);
  }
}

// For tensorop 0.3
