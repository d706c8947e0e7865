// Fused attention with an online softmax, on a processor. A work item is a group of its own. Its rows lie
// along the lanes of vectors, so the softmax needs nothing across lanes, and both products are those of the
// GEMM's microkernel.
//
//                   rows                        rows
//                 +------+                    +------+
//           keys  | K Q' |  weights  columns  | V' W |
//                 +------+  ------>           +------+
//
// From the host:
//   HEAD                at least the head size
//   THREAD_M, THREAD_N  the microkernel's tile; the second is TILE_ROWS

#include "elements.inc"
// What follows builds on that.
#include "attention_state.inc"
#include "vectors.cl"
#define FACTOR_TYPE Q_TYPE
#include "microkernel.cl"

#define ALIGNED __attribute__((aligned(sizeof(Vector))))
#define FOR_ROWS for (int r = 0; r < TILE_ROWS; ++r)
// A vector more in a row keeps the rows off each other's cache sets.
#define KEYS_PITCH (HEAD + LANES)
#define VALUES_PITCH (TILE_VALUES + LANES)

INLINE void copy_reals(Real* to, global const void* source, int type, int first, int count) {
  int i = 0;
  for (; i + LANES <= count; i += LANES) *(Vector*)(to + i) = reals_at(source, type, first + i);
  NO_UNROLL for (; i < count; ++i) to[i] = real_at(source, type, first + i);
}

INLINE void fetch_biases(CONTEXT Real* biases, Task task, Keys keys, int first_key, int count) {
  // A mask of padding has one row.
  const bool rows_agree = arg_mask_stride(2) == 0 && (arg_mask_stride(1) == 0 || arg_sharing == 1) &&
                          first_key >= keys.first_clear && first_key + count <= keys.end_clear;
  NO_UNROLL for (int own = 0; own < (rows_agree ? 1 : TILE_ROWS); ++own) {
    const Row row = row_of(PASS task, own);
    NO_UNROLL for (int key = 0; key < count; ++key) biases[key * TILE_ROWS + own] =
        bias_of(PASS task, row, first_key + key);
  }
  NO_UNROLL for (int i = 0; rows_agree && i < count * THREAD_VECTORS; ++i)((Vector*)biases)[i] =
      biases[i / THREAD_VECTORS * TILE_ROWS];
}

// Turns products into weights. Where a row's greatest score rises, what it has summed so far shrinks.
INLINE void online_softmax(CONTEXT Real* scores, const Real* biases, bool biased, int count, Real* greatest,
                           Real* weights, Real* shrinks) {
  Real most[TILE_ROWS] ALIGNED;
  Real added[TILE_ROWS] ALIGNED;
  FOR_ROWS most[r] = greatest[r];
  FOR_ROWS added[r] = 0;
  NO_UNROLL for (int i = 0; i < count * TILE_ROWS; i += TILE_ROWS) {
    VECTORIZE_SHORT FOR_ROWS {
      scores[i + r] = score_of(PASS scores[i + r], biased ? biases[i + r] : 0);
      most[r] = scores[i + r] > most[r] ? scores[i + r] : most[r];
    }
  }
  NO_UNROLL for (int i = 0; i < count * TILE_ROWS; i += TILE_ROWS) {
    VECTORIZE_SHORT FOR_ROWS {
      const Real weight = weight_of(scores[i + r], most[r]);
      added[r] += weight;
      scores[i + r] = usable(weight);
    }
  }
  VECTORIZE_SHORT FOR_ROWS {
    shrinks[r] = weight_of(greatest[r], most[r]);
    greatest[r] = most[r];
    weights[r] = weights[r] * shrinks[r] + added[r];
    shrinks[r] = usable(shrinks[r]);
  }
}

// For values that are not finite, which must do no harm where their key takes no part.
INLINE void add_seen_values(Real* sums, const Real* values, const Real* weights, const Real* biases,
                            int count, int columns) {
  NO_UNROLL for (int i = 0; i < count * TILE_ROWS; ++i) {
    if (is_left_out(biases[i])) continue;
    NO_UNROLL for (int column = 0; column < columns; ++column) sums[column * TILE_ROWS + i % TILE_ROWS] +=
        weights[i] * values[i / TILE_ROWS * VALUES_PITCH + column];
  }
}

// Fills `sums`, [column][row]. With `shrunk` values, keys that take no part are also left out one by one.
INLINE void attend(CONTEXT Task task, const Real* queries, int columns, bool shrunk, Real* sums,
                   Real* greatest, Real* weights) {
  Real keys_tile[TILE_KEYS * KEYS_PITCH] ALIGNED;
  Real values[TILE_KEYS * VALUES_PITCH] ALIGNED;
  Real scores[TILE_KEYS * TILE_ROWS] ALIGNED;
  Real biases[TILE_KEYS * TILE_ROWS] ALIGNED;
  Real shrinks[TILE_ROWS] ALIGNED;
  const Keys keys = keys_of(PASS task);
  const int padded_columns = (columns + THREAD_M - 1) / THREAD_M * THREAD_M;
  const bool queries_need_care = holds_subnormal(queries, 1, arg_head_size * TILE_ROWS, 0);
  FOR_ROWS greatest[r] = MINUS_INFINITY;
  FOR_ROWS weights[r] = 0;
  for (int i = 0; i < padded_columns * TILE_ROWS; ++i) sums[i] = 0;

  NO_UNROLL for (int first_key = keys.first; first_key < keys.end; first_key += TILE_KEYS) {
    const int count = min(TILE_KEYS, keys.end - first_key);
    NO_UNROLL for (int first = 0; first < count; first += THREAD_M) {
      // Keys beyond the last repeat it, and their scores are never used.
      NO_UNROLL for (int i = first; i < first + THREAD_M; ++i) {
        const int key = first_key + min(i, count - 1);
        copy_reals(keys_tile + i * KEYS_PITCH, k, K_TYPE,
                   STRIDED(arg_k_stride, task.sequence, task.kv_head, key), arg_head_size);
        copy_reals(values + i * VALUES_PITCH, v, V_TYPE,
                   STRIDED(arg_v_stride, task.sequence, task.kv_head, key) + task.value_tile * TILE_VALUES,
                   columns);
        NO_UNROLL for (int column = columns; column < padded_columns; ++column)
            values[i * VALUES_PITCH + column] = 0;
        NO_UNROLL for (int column = 0; shrunk && column < columns; ++column)
            values[i * VALUES_PITCH + column] *= 1 / HEADROOM;
      }
      const Panel some = {keys_tile + first * KEYS_PITCH, KEYS_PITCH, 1};
      multiply_panels(scores + first * TILE_ROWS, TILE_ROWS, some, queries, arg_head_size, THREAD_VECTORS,
                      true,
                      queries_need_care || holds_subnormal(some.start, THREAD_M, arg_head_size, KEYS_PITCH));
    }

    const bool biased = has_bias(keys, first_key);
    if (biased) fetch_biases(PASS biases, task, keys, first_key, count);
    online_softmax(PASS scores, biases, biased, count, greatest, weights, shrinks);
    NO_UNROLL for (int i = 0; i < padded_columns * THREAD_VECTORS; ++i)((Vector*)sums)[i] *=
        ((Vector*)shrinks)[i % THREAD_VECTORS];

    if (shrunk && biased) {
      add_seen_values(sums, values, scores, biases, count, columns);
      continue;
    }
    NO_UNROLL for (int column = 0; column < columns; column += THREAD_M)
        multiply_panels(sums + column * TILE_ROWS, TILE_ROWS, (Panel){values + column, 1, VALUES_PITCH},
                        scores, count, THREAD_VECTORS, false, false);
  }
}

INLINE void store_row(CONTEXT Task task, int r, const Real* means, int columns, Real greatest, Real weights) {
  const Shares shares = shares_of(PASS task, r, greatest, weights);
  const Row row = row_of(PASS task, r);
  const int first = task.value_tile * TILE_VALUES;
  NO_UNROLL for (int column = 0; column < columns; ++column) {
    const Real mean = means[column * TILE_ROWS + r];
#if SPLIT
    store_mean(PASS task, r, first + column, mean, shares);
#else
    const int index = STRIDED(arg_y_stride, task.sequence, row.head, row.query) + first + column;
    SET_ELEMENT(y, Y_TYPE, index, element_of(guarded(mean, weights), Y_TYPE));
#endif
  }
#if SPLIT
  store_weights(PASS task, r, shares.greatest, shares.weights);
#endif
}

KERNEL attention_cpu(KERNEL_PARAMETERS) {
  const Task task = group_task(PASS group_id());
  const int columns = min(TILE_VALUES, arg_value_size - task.value_tile * TILE_VALUES);
  Real queries[HEAD * TILE_ROWS] ALIGNED;
  Real sums[TILE_VALUES * TILE_ROWS] ALIGNED;
  Real greatest[TILE_ROWS] ALIGNED;
  Real weights[TILE_ROWS] ALIGNED;
  NO_UNROLL FOR_ROWS {
    const Row row = row_of(PASS task, r);
    const int start = STRIDED(arg_q_stride, task.sequence, row.head, row.query);
    NO_UNROLL for (int i = 0; i < arg_head_size; ++i) queries[i * TILE_ROWS + r] =
        real_at(q, Q_TYPE, start + i);
  }

  // A sum that is not finite overflowed, or met a value that is not finite. The rows are then taken again.
  bool shrunk = false;
  NO_UNROLL for (;; shrunk = true) {
    attend(PASS task, queries, columns, shrunk, sums, greatest, weights);
    int strays = 0;
    for (int i = 0; i < columns * TILE_ROWS; ++i) strays |= !isfinite(sums[i]);
    if (shrunk || strays == 0) break;
  }
  NO_UNROLL for (int i = 0; i < columns * TILE_ROWS; i += TILE_ROWS) {
    VECTORIZE_SHORT FOR_ROWS sums[i + r] = normalized(sums[i + r], weights[r]);
    NO_UNROLL for (int r = 0; shrunk && r < TILE_ROWS; ++r) sums[i + r] = scaled_back(sums[i + r], HEADROOM);
  }
  NO_UNROLL for (int r = 0; r < min(TILE_ROWS, ROWS - task.first_row); ++r)
      store_row(PASS task, r, sums, columns, greatest[r], weights[r]);
}

// For tensorop 0.3
