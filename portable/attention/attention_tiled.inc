// Fused attention with an online softmax, for any device. A group takes 64 keys at a time: it multiplies its
// queries by them, turns the scores into weights, and adds the weighted values to its sums. Both are GEMMs
// through local memory, STEP of their K at a time, and no score leaves the group.
//
//                    keys                       columns
//               +-------------+            +-------------+
//      rows  y  | #  #  #  #  |  weights   | ####        |   # of work item (x, y), for THREAD_ROWS rows
//               |  x ->       |  ------->  |  x ->       |
//               +-------------+            +-------------+
//
// From the host:
//   THREAD_ROWS  4 or 8
//   STEP         16 or 32
//   LANES        4 if queries, keys, values and results are read and written four at a time, else 1

#include "elements.inc"
#include "attention_state.inc"

#define FACTOR_TYPE Q_TYPE
#include "subnormal_factors.inc"

#define BLOCKS (TILE_VALUES / 64)
// Local memory counts fours of Reals. One more in a row spreads the rows over the banks.
#define STEP_PITCH (STEP / 4 + 1)
#define WEIGHTS_PITCH 17
#define STAGE (TILE_ROWS * WEIGHTS_PITCH)
// In words: the spare end of the first row of weights. Not 0 once a sum of the group is not finite.
#define OVERFLOWED (16 * REAL_BYTES)
// Beside it. Not 0 if the group's scores need careful products.
#define NEEDS_CARE (OVERFLOWED + 1)
#define NONE to_real(0)
#define NO_FOUR make_real4(NONE, NONE, NONE, NONE)
#define ALL_FOUR(x) make_real4(x, x, x, x)

// NAME(index, count): up to four elements, and zeros beyond `count`.
#define DEFINE_LOAD(name, words, type)                                                                    \
  INLINE Real4 name(CONTEXT int index, int count) {                                                       \
    if (count <= 0) return NO_FOUR;                                                                       \
    if (LANES == 1) {                                                                                     \
      return make_real4(REAL_AT(words, type, index), count > 1 ? REAL_AT(words, type, index + 1) : NONE,  \
                        count > 2 ? REAL_AT(words, type, index + 2) : NONE,                               \
                        count > 3 ? REAL_AT(words, type, index + 3) : NONE);                              \
    }                                                                                                     \
    uint4 chunk = LOAD(words, index >> 2, LANES * BYTES_OF(type));                                        \
    return make_real4(real_of(lane_of(chunk, 0, type), type), real_of(lane_of(chunk, 1, type), type),     \
                      real_of(lane_of(chunk, 2, type), type), real_of(lane_of(chunk, 3, type), type));    \
  }

DEFINE_LOAD(load_queries, q, Q_TYPE)
DEFINE_LOAD(load_keys, k, K_TYPE)
DEFINE_LOAD(load_values, v, V_TYPE)

INLINE Real part_of(Real4 four, int i) {
  return i == 0 ? four.x : i == 1 ? four.y : i == 2 ? four.z : four.w;
}

INLINE Real add_dot(Real sum, Real4 a, Real4 b) {
  return multiply_add(a.w, b.w, multiply_add(a.z, b.z, multiply_add(a.y, b.y, multiply_add(a.x, b.x, sum))));
}

// The queries' rows, then the keys', from column `first` on.
INLINE void stage_operands(CONTEXT Task task, Keys keys, int first_key, int first, int item) {
  int column = item & (STEP / 4 - 1);
  int start = first + 4 * column;
  UNROLL for (int i = 0; i < TILE_ROWS; i += 4 * GROUP_SIZE / STEP) {
    int line = i + item / (STEP / 4);
    Row row = row_of(PASS task, line);
    int index = STRIDED(arg_q_stride, task.sequence, row.head, row.query) + start;
    SET_LOCAL_REALS(STAGE + line * STEP_PITCH + column, load_queries(PASS index, arg_head_size - start));
  }
  UNROLL for (int i = 0; i < TILE_KEYS; i += 4 * GROUP_SIZE / STEP) {
    int line = i + item / (STEP / 4);
    int index = STRIDED(arg_k_stride, task.sequence, task.kv_head, min(first_key + line, keys.end - 1)) + start;
    SET_LOCAL_REALS(STAGE + (TILE_ROWS + line) * STEP_PITCH + column, load_keys(PASS index, arg_head_size - start));
  }
}

#ifdef CAREFUL_PRODUCTS
// Whether this work item's share of the queries holds a subnormal, or a value so large that a subnormal key could move
// a score. So the keys, which are many more, need no watch.
INLINE bool queries_need_care(CONTEXT Task task, int item) {
  uint watch = NEW_WATCH;
  Real sizes = NONE;
  for (int start = 4 * (item & (STEP / 4 - 1)); start < arg_head_size; start += STEP) {
    UNROLL for (int i = 0; i < TILE_ROWS; i += 4 * GROUP_SIZE / STEP) {
      Row row = row_of(PASS task, i + item / (STEP / 4));
      int index = STRIDED(arg_q_stride, task.sequence, row.head, row.query) + start;
      Real4 four = load_queries(PASS index, arg_head_size - start);
      UNROLL for (int lane = 0; lane < 4; ++lane) {
        watch = watched(watch, part_of(four, lane));
        sizes += fabs(part_of(four, lane));
      }
    }
  }
  return saw_subnormal(watch) || !isfinite(scaled_product(PASS sizes) * LIFT);
}

// Adds a step's products to the scores.
INLINE void score_with_care(CONTEXT int top, int x, INOUT_ARRAY(Real, scores, 4 * THREAD_ROWS)) {
  NO_UNROLL for (int i = OPAQUE_ZERO; i < STEP; ++i) {
    Real own[4];
    UNROLL for (int j = 0; j < 4; ++j) own[j] = as_float(scratch[4 * (STAGE + (TILE_ROWS + x + 16 * j) * STEP_PITCH) + i]);
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
      Real query = as_float(scratch[4 * (STAGE + (top + r) * STEP_PITCH) + i]);
      UNROLL for (int j = 0; j < 4; ++j) scores[4 * r + j] = plus_product(scores[4 * r + j], query, own[j]);
    }
  }
}
#endif

// The values of the keys that work items x = `first` and the next have, in the order of their weights.
INLINE void stage_values(CONTEXT Task task, Keys keys, int first_key, int first, Real gain, int item) {
  int start = task.value_tile * TILE_VALUES + 4 * (item & (16 * BLOCKS - 1));
  UNROLL for (int i = 0; i < STEP * 16 * BLOCKS; i += GROUP_SIZE) {
    int line = (i + item) / (16 * BLOCKS);
    int key = min(first_key + first + (line >> 2) + 16 * (line & 3), keys.end - 1);
    int index = STRIDED(arg_v_stride, task.sequence, task.kv_head, key) + start;
    SET_LOCAL_REALS(STAGE + i + item, load_values(PASS index, arg_value_size - start) * gain);
  }
}

// A key that takes no part has the weight -1, so that a NaN among its values does no harm.
INLINE bool is_marked(Real weight) {
  return same_words(words_from_real(weight), words_from_real(to_real(-1)));
}

INLINE void store_row(CONTEXT Task task, int in_tile, int column, Real4 means, Shares shares) {
  Row row = row_of(PASS task, in_tile);
  if (!row.present || column >= arg_value_size) return;
#if SPLIT
  UNROLL for (int i = 0; i < 4; ++i) {
    if (column + i < arg_value_size) store_mean(PASS task, in_tile, column + i, part_of(means, i), shares);
  }
#else
  int index = STRIDED(arg_y_stride, task.sequence, row.head, row.query) + column;
  uint4 chunk = NO_CHUNK;
  UNROLL for (int i = 0; i < 4; ++i) {
    uint2 bits = element_of(guarded(part_of(means, i), shares.weights), Y_TYPE);
    if (LANES == 4) chunk = with_lane(chunk, i, Y_TYPE, bits);
    if (LANES == 1 && column + i < arg_value_size) SET_ELEMENT(y, Y_TYPE, index + i, bits);
  }
  if (LANES == 4) STORE(y, index >> 2, LANES * BYTES_OF(Y_TYPE), chunk);
#endif
}

INLINE Real mean_of(Real sum, Real weights, bool shrunk) {
  return shrunk ? scaled_back(normalized(sum, weights), HEADROOM) : normalized(sum, weights);
}

// Returns false, and stores nothing, if the group must go again with `shrunk` values.
INLINE bool attend(CONTEXT Task task, bool shrunk, int item) {
#ifdef CAREFUL_PRODUCTS
  bool needs_care = scratch[NEEDS_CARE] != 0u;
#endif
  Real gain = shrunk ? 1.0f / HEADROOM : to_real(1);
  Keys keys = keys_of(PASS task);
  int x = item & 15;
  int top = (item >> 4) * THREAD_ROWS;
  Real greatest[THREAD_ROWS];
  Real weights[THREAD_ROWS];  // Of this work item's keys alone.
  Real4 sums[THREAD_ROWS * BLOCKS];
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    greatest[r] = MINUS_INFINITY;
    weights[r] = NONE;
  }
  UNROLL for (int i = 0; i < THREAD_ROWS * BLOCKS; ++i) sums[i] = NO_FOUR;

  for (int first_key = keys.first; first_key < keys.end; first_key += TILE_KEYS) {
    Real scores[4 * THREAD_ROWS];
    UNROLL for (int i = 0; i < 4 * THREAD_ROWS; ++i) scores[i] = NONE;
    for (int first = 0; first < arg_head_size; first += STEP) {
      stage_operands(PASS task, keys, first_key, first, item);
      SYNCHRONIZE();
#ifdef CAREFUL_PRODUCTS
      if (needs_care) {
        score_with_care(PASS top, x, scores);
      } else
#endif
      for (int column = 0; column < STEP / 4; ++column) {
        Real4 own[4];
        UNROLL for (int j = 0; j < 4; ++j) own[j] = LOCAL_REALS(STAGE + (TILE_ROWS + x + 16 * j) * STEP_PITCH + column);
        UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
          Real4 query = LOCAL_REALS(STAGE + (top + r) * STEP_PITCH + column);
          UNROLL for (int j = 0; j < 4; ++j) scores[4 * r + j] = add_dot(scores[4 * r + j], query, own[j]);
        }
      }
      SYNCHRONIZE();
    }

    // The online softmax: where a row's greatest score rises, what it has summed so far shrinks.
    bool biased = has_bias(keys, first_key);
    uint absent = 0u;
    Real most[THREAD_ROWS];
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
      Row row = row_of(PASS task, top + r);
      most[r] = greatest[r];
      UNROLL for (int j = 0; j < 4; ++j) {
        Real bias = biased ? bias_of(PASS task, row, first_key + x + 16 * j) : NONE;
        if (is_minus_infinity(bias)) absent |= 1u << (4 * r + j);
        scores[4 * r + j] = score_of(PASS scores[4 * r + j], bias);
        most[r] = fmax(most[r], scores[4 * r + j]);
      }
    }
    UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
      SET_LOCAL_REALS(STAGE + 4 * (top + r) + x, make_real4(most[r], most[r + 1], most[r + 2], most[r + 3]));
    }
    SYNCHRONIZE();
    UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
      Real4 four = LOCAL_REALS(STAGE + 4 * (top + r));
      for (int other = 1; other < 16; ++other) four = fmax(four, LOCAL_REALS(STAGE + 4 * (top + r) + other));
      UNROLL for (int i = 0; i < 4; ++i) most[r + i] = part_of(four, i);
    }
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
      Real shrink = weight_of(greatest[r], most[r]);
      greatest[r] = most[r];
      weights[r] *= shrink;
      UNROLL for (int b = 0; b < BLOCKS; ++b) sums[r * BLOCKS + b] *= shrink;
      UNROLL for (int i = 4 * r; i < 4 * r + 4; ++i) {
        Real weight = weight_of(scores[i], most[r]);
        weights[r] += weight;
        scores[i] = (absent >> i & 1u) != 0u ? to_real(-1) : weight;
      }
      SET_LOCAL_REALS((top + r) * WEIGHTS_PITCH + x,
                      make_real4(scores[4 * r], scores[4 * r + 1], scores[4 * r + 2], scores[4 * r + 3]));
    }
    SYNCHRONIZE();

    for (int first = 0; first < 16; first += STEP / 4) {
      stage_values(PASS task, keys, first_key, first, gain, item);
      SYNCHRONIZE();
      for (int owner = 0; owner < STEP / 4; ++owner) {
        Real4 values[4 * BLOCKS];
        UNROLL for (int i = 0; i < 4 * BLOCKS; ++i) values[i] = LOCAL_REALS(STAGE + 16 * (4 * BLOCKS * owner + i) + x);
        UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
          Real4 four = LOCAL_REALS((top + r) * WEIGHTS_PITCH + first + owner);
          UNROLL for (int i = 0; i < 4 * BLOCKS; ++i) {
            Real weight = part_of(four, i / BLOCKS);
            int sum = r * BLOCKS + i % BLOCKS;
            if (!is_marked(weight)) sums[sum] = multiply_add(ALL_FOUR(weight), values[i], sums[sum]);
          }
        }
      }
      SYNCHRONIZE();
    }
  }

  // The epilogue. No sum of f16 values can overflow.
  bool may_repeat = V_TYPE != F16 && !shrunk;
  Real4 probe = NO_FOUR;
  UNROLL for (int i = 0; i < THREAD_ROWS * BLOCKS; ++i) probe += sums[i];
  if (may_repeat && !isfinite(probe.x + probe.y + probe.z + probe.w)) LOCAL_MAX(scratch[OVERFLOWED], 1u);
  UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
    SET_LOCAL_REALS(STAGE + 4 * (top + r) + x, make_real4(weights[r], weights[r + 1], weights[r + 2], weights[r + 3]));
  }
  SYNCHRONIZE();
  UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
    Real4 four = NO_FOUR;
    for (int other = 0; other < 16; ++other) four += LOCAL_REALS(STAGE + 4 * (top + r) + other);
    UNROLL for (int i = 0; i < 4; ++i) weights[r + i] = part_of(four, i);
  }
  bool stores = !may_repeat || scratch[OVERFLOWED] == 0u;
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    Shares shares = shares_of(PASS task, top + r, greatest[r], weights[r]);
    UNROLL for (int b = 0; b < BLOCKS; ++b) {
      Real4 four = sums[r * BLOCKS + b];
      Real4 means = make_real4(mean_of(four.x, weights[r], shrunk), mean_of(four.y, weights[r], shrunk),
                               mean_of(four.z, weights[r], shrunk), mean_of(four.w, weights[r], shrunk));
      if (stores) store_row(PASS task, top + r, task.value_tile * TILE_VALUES + 64 * b + 4 * x, means, shares);
    }
    greatest[r] = shares.greatest;
    weights[r] = shares.weights;
  }
#if SPLIT
  SYNCHRONIZE_ALL();
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    if (stores && x == 0) store_weights(PASS task, top + r, greatest[r], weights[r]);
  }
#endif
  return stores;
}

INLINE void work(CONTEXT int group, int item) {
  Task task = group_task(PASS group);
  if (item == 0) scratch[OVERFLOWED] = 0u;
#ifdef CAREFUL_PRODUCTS
  if (item == 0) scratch[NEEDS_CARE] = 0u;
  bool needs_care = queries_need_care(PASS task, item);
  SYNCHRONIZE();
  if (needs_care) LOCAL_MAX(scratch[NEEDS_CARE], 1u);
#endif
  bool stored = false;
  for (bool shrunk = false; !stored; shrunk = true) {
    SYNCHRONIZE();
    stored = attend(PASS task, shrunk, item) || V_TYPE == F16;
  }
}

// For tensorop 0.3
