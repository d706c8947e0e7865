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
//   ON_MATRICES  if defined, the file with both products on cooperative matrices

#include "elements.inc"
#include "attention_state.inc"

#define FACTOR_TYPE Q_TYPE
#include "subnormal_factors.inc"

#define BLOCKS (TILE_VALUES / 64)
// Local memory counts fours of Reals. One more in a row spreads the rows over the banks.
#define STEP_PITCH (STEP / 4 + 1)
#define WEIGHTS_PITCH 17
#define STAGE (TILE_ROWS * WEIGHTS_PITCH)
// Not 0 once a sum of the group is not finite; and if its scores need careful products.
#define OVERFLOWED flags[0]
#define NEEDS_CARE flags[1]
#ifndef ON_MATRICES
#define FOUR_AT(index) fours[index]
#define SET_FOUR(index, four) fours[index] = four
#endif
#define NONE to_real(0)
#define NO_FOUR make_real4(NONE, NONE, NONE, NONE)
#define ALL_FOUR(x) make_real4(x, x, x, x)

// NAME(index, count): up to four elements, and zeros beyond `count`.
#define DEFINE_LOAD(name, words, type)                                                                    \
  INLINE Real4 name(CONTEXT int index, int count) {                                                       \
    if (LANES == 1) {                                                                                     \
      if (count <= 0) return NO_FOUR;                                                                     \
      return make_real4(REAL_AT(words, type, index), count > 1 ? REAL_AT(words, type, index + 1) : NONE,  \
                        count > 2 ? REAL_AT(words, type, index + 2) : NONE,                               \
                        count > 3 ? REAL_AT(words, type, index + 3) : NONE);                              \
    }                                                                                                     \
    uint4 chunk = LOAD(words, (count > 0 ? index >> 2 : 0), LANES * BYTES_OF(type));                        \
    if (count <= 0) chunk = NO_CHUNK;                                                                     \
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
    SET_FOUR(STAGE + line * STEP_PITCH + column, load_queries(PASS index, arg_head_size - start));
  }
  UNROLL for (int i = 0; i < TILE_KEYS; i += 4 * GROUP_SIZE / STEP) {
    int line = i + item / (STEP / 4);
    int index = STRIDED(arg_k_stride, task.sequence, task.kv_head, min(first_key + line, keys.end - 1)) + start;
    SET_FOUR(STAGE + (TILE_ROWS + line) * STEP_PITCH + column, load_keys(PASS index, arg_head_size - start));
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
    UNROLL for (int j = 0; j < 4; ++j) own[j] = part_of(FOUR_AT(STAGE + (TILE_ROWS + x + 16 * j) * STEP_PITCH + (i >> 2)), i & 3);
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
      Real query = part_of(FOUR_AT(STAGE + (top + r) * STEP_PITCH + (i >> 2)), i & 3);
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
    int key = first_key + first + (line >> 2) + 16 * (line & 3);
    int index = STRIDED(arg_v_stride, task.sequence, task.kv_head, min(key, keys.end - 1)) + start;
    SET_FOUR(STAGE + i + item, load_values(PASS index, key < keys.end ? arg_value_size - start : 0) * gain);
  }
}

// When a group goes again, a key that takes no part has the weight -1, so that a NaN among its values does no harm.
INLINE bool is_marked(Real weight) {
  return same_words(words_from_real(weight), words_from_real(to_real(-1)));
}

// Adds the values of the four keys that work item x = `first` + `owner` has.
INLINE void add_values(CONTEXT int top, int x, int first, int owner, bool minds_marks, INOUT_ARRAY(Real4, sums, THREAD_ROWS * BLOCKS)) {
  Real4 values[4 * BLOCKS];
  UNROLL for (int i = 0; i < 4 * BLOCKS; ++i) values[i] = FOUR_AT(STAGE + 16 * (4 * BLOCKS * owner + i) + x);
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    Real4 four = FOUR_AT((top + r) * WEIGHTS_PITCH + first + owner);
    UNROLL for (int i = 0; i < 4 * BLOCKS; ++i) {
      Real weight = part_of(four, i / BLOCKS);
      int sum = r * BLOCKS + i % BLOCKS;
      if (!minds_marks || !is_marked(weight)) sums[sum] = multiply_add(ALL_FOUR(weight), values[i], sums[sum]);
    }
  }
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

#include ON_MATRICES

// Returns false, and stores nothing, if the group must go again with `shrunk` values.
INLINE bool attend(CONTEXT Task task, bool shrunk, int item) {
#ifdef CAREFUL_PRODUCTS
  bool needs_care = NEEDS_CARE != 0u;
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
#ifdef ON_MATRICES
    if (!shrunk) score_on_matrices(task, keys, first_key, item, scores);
    if (shrunk)
#endif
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
        UNROLL for (int j = 0; j < 4; ++j) own[j] = FOUR_AT(STAGE + (TILE_ROWS + x + 16 * j) * STEP_PITCH + column);
        UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
          Real4 query = FOUR_AT(STAGE + (top + r) * STEP_PITCH + column);
          UNROLL for (int j = 0; j < 4; ++j) scores[4 * r + j] = add_dot(scores[4 * r + j], query, own[j]);
        }
      }
      SYNCHRONIZE();
    }

    // The online softmax: where a row's greatest score rises, what it has summed so far shrinks.
    uint absent = 0u;
    if (has_bias(keys, first_key)) {
      UNROLL for (int i = 0; i < 4 * THREAD_ROWS; ++i) {
        Real bias = bias_of(PASS task, row_of(PASS task, top + i / 4), first_key + x + 16 * (i % 4));
        if (shrunk && is_left_out(bias)) absent |= 1u << i;
        scores[i] = score_of(PASS scores[i], bias);
      }
    } else {
      UNROLL for (int i = 0; i < 4 * THREAD_ROWS; ++i) scores[i] = capped(PASS scaled_product(PASS scores[i]));
    }
    Real most[THREAD_ROWS];
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r)
      most[r] = fmax(fmax(greatest[r], scores[4 * r]), fmax(fmax(scores[4 * r + 1], scores[4 * r + 2]), scores[4 * r + 3]));
    UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
      SET_FOUR(STAGE + 4 * (top + r) + x, make_real4(most[r], most[r + 1], most[r + 2], most[r + 3]));
    }
    SYNCHRONIZE();
    UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
      Real4 four = FOUR_AT(STAGE + 4 * (top + r));
      for (int other = 1; other < 16; ++other) four = fmax(four, FOUR_AT(STAGE + 4 * (top + r) + other));
      UNROLL for (int i = 0; i < 4; ++i) most[r + i] = part_of(four, i);
    }
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
      Real shrink = weight_of(greatest[r], most[r]);
      greatest[r] = most[r];
      weights[r] *= shrink;
      UNROLL for (int b = 0; b < BLOCKS; ++b) sums[r * BLOCKS + b] *= usable(shrink);
      UNROLL for (int i = 4 * r; i < 4 * r + 4; ++i) {
        Real weight = weight_of(scores[i], most[r]);
        weights[r] += weight;
        scores[i] = (absent >> i & 1u) != 0u ? to_real(-1) : usable(weight);
      }
    }
#ifdef ON_MATRICES
    if (!shrunk) {
      add_values_on_matrices(task, keys, first_key, item, scores, sums);
      continue;
    }
#endif
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r)
      SET_FOUR((top + r) * WEIGHTS_PITCH + x, make_real4(scores[4 * r], scores[4 * r + 1], scores[4 * r + 2], scores[4 * r + 3]));
    SYNCHRONIZE();

    NO_UNROLL for (int first = OPAQUE_ZERO; first < 16; first += STEP / 4) {
      stage_values(PASS task, keys, first_key, first, gain, item);
      SYNCHRONIZE();
      if (shrunk) {
        NO_UNROLL for (int owner = OPAQUE_ZERO; owner < STEP / 4; ++owner) add_values(PASS top, x, first, owner, true, sums);
      } else {
        UNROLL_BY_4 for (int owner = 0; owner < STEP / 4; ++owner) add_values(PASS top, x, first, owner, false, sums);
      }
      SYNCHRONIZE();
    }
  }

  // The epilogue. A sum that is not finite overflowed, or met a value that is not finite.
  bool may_repeat = !shrunk;
  Real4 probe = NO_FOUR;
  UNROLL for (int i = 0; i < THREAD_ROWS * BLOCKS; ++i) probe += sums[i];
  if (may_repeat && !isfinite(probe.x + probe.y + probe.z + probe.w)) LOCAL_MAX(OVERFLOWED, 1u);
  UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
    SET_FOUR(STAGE + 4 * (top + r) + x, make_real4(weights[r], weights[r + 1], weights[r + 2], weights[r + 3]));
  }
  SYNCHRONIZE();
  UNROLL for (int r = 0; r < THREAD_ROWS; r += 4) {
    Real4 four = NO_FOUR;
    for (int other = 0; other < 16; ++other) four += FOUR_AT(STAGE + 4 * (top + r) + other);
    UNROLL for (int i = 0; i < 4; ++i) weights[r + i] = part_of(four, i);
  }
  bool stores = !may_repeat || OVERFLOWED == 0u;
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
  if (item == 0) OVERFLOWED = 0u;
#ifdef CAREFUL_PRODUCTS
  if (item == 0) NEEDS_CARE = 0u;
  bool needs_care = queries_need_care(PASS task, item);
  SYNCHRONIZE();
  if (needs_care) LOCAL_MAX(NEEDS_CARE, 1u);
#endif
  bool stored = false;
  for (bool shrunk = false; !stored; shrunk = true) {
    SYNCHRONIZE();
    stored = attend(PASS task, shrunk, item);
  }
}

// For tensorop 0.3
