// The online softmax and the epilogue of attention on the tensor cores. They work on a fragment: 16 rows, as
// a warp holds them after mma.sync or wgmma. A work item has rows lane / 4 and 8 on, and of each eight
// columns the two from lane % 4 * 2: four elements, the upper row's first.
//
// From the host:
//   PLAIN   1 if nothing is added to the scores and the scale is positive, so that they may stay unscaled
//   BFLOAT  1 if the weights are bf16, 0 for f16
//   MASK_ROWS  0, or if a mask is read in aligned pairs and only added: 1 if all rows share it, otherwise 2

#include "attention_state.inc"
#include "warp_operations.cl"

#define SCORES (TILE_KEYS / 2)
#define SUMS (TILE_VALUES / 2)
// Element i of a work item's row r, and the column that it is in.
#define AT(fragment, r, i) fragment[(i) / 2 * 4 + 2 * (r) + (i) % 2]
#define COLUMN_OF(i) ((i) / 2 * 8 + (i) % 2)
// Weights are 2^WEIGHT_SHIFT times too large, so that small ones are not subnormal in f16.
#define WEIGHT_SHIFT (BFLOAT ? 0 : 14)
// One fma then gives a weight's exponent. It rounds a row's offset, which shows in f32, or if that is huge.
#if MASK_ROWS > 0
#define FUSED (MASK_TYPE != F32 && MASK_TYPE != BF16 && Q_TYPE != F32)
#else
#define FUSED (PLAIN && Q_TYPE != F32)
#endif
#define HUGE_OFFSET 0x1p20f
// Whether only the steps at the ends of a row's keys need apply_bias.
#define BOUNDS_APART (PLAIN || MASK_ROWS > 0)

// Of a work item's two rows.
typedef struct {
  float greatest[2];
  float weights[2];  // Of its own keys alone.
  float shrink[2];   // What the last step's greatest score makes of the earlier sums.
} Softmax;

INLINE Softmax empty_softmax(void) {
  return (Softmax){{MINUS_INFINITY, MINUS_INFINITY}, {0, 0}, {0, 0}};
}

INLINE int own_row(int top, int r) {
  return top + 8 * r + (uint)get_local_id(0) % 32 / 4;
}

INLINE int own_column(void) {
  return (uint)get_local_id(0) % 4 * 2;
}

INLINE float across_row(float value, bool sums) {
  UNROLL for (uint bit = 1; bit < 4; bit *= 2) {
    const float other = as_float(from_partner(as_uint(value), bit));
    value = sums ? value + other : fmax(value, other);
  }
  return value;
}

// A work item's pairs of one step's mask. They are fetched early, so that the products hide the wait.
typedef struct {
  uint2 pairs[2][SCORES / 4];
} MaskTile;

INLINE MaskTile fetch_mask(CONTEXT Task task, int top, int first_key) {
  MaskTile tile;
#if MASK_ROWS > 0
  const int key = first_key + own_column();
  UNROLL for (int r = 0; r < MASK_ROWS; ++r) {
    const Row row = row_of(PASS task, own_row(top, r));
    const int start = STRIDED(arg_mask_stride, task.sequence, row.head, row.query) / 2;
    global const uchar* pairs = (global const uchar*)mask + 2l * BYTES_OF(MASK_TYPE) * start;
#define MASK_PAIR(index)                                                      \
  (BYTES_OF(MASK_TYPE) == 1   ? (uint2)(((global const ushort*)pairs)[index]) \
   : BYTES_OF(MASK_TYPE) == 2 ? (uint2)(((global const uint*)pairs)[index])   \
                              : ((global const uint2*)pairs)[index])
    if (first_key + TILE_KEYS <= arg_keys) {
      pairs += (uint)key * BYTES_OF(MASK_TYPE);
      UNROLL for (int i = 0; i < SCORES / 4; ++i) tile.pairs[r][i] = MASK_PAIR(4 * i);
    } else {
      UNROLL for (int i = 0; i < SCORES / 4; ++i) tile.pairs[r][i] =
          MASK_PAIR(min(key + 8 * i, arg_keys - 1) / 2);
    }
  }
#endif
  return tile;
}

// An infinite score under a mask of -inf becomes NaN here, and its row is taken again.
INLINE void add_mask(CONTEXT MaskTile tile, float* scores) {
#if MASK_ROWS > 0
  UNROLL for (int i = 0; i < SCORES; ++i) {
    const uint2 pair = tile.pairs[i / 2 % MASK_ROWS][i / 4];
    const int width = 8 * BYTES_OF(MASK_TYPE);
    const uint bits = width == 32 ? (i % 2 == 0 ? pair.x : pair.y) : pair.x >> width * (i % 2);
    const float bias = MASK_TYPE != BOOLEAN ? real_of((uint2)(bits, 0), MASK_TYPE)
                       : (bits & 255) != 0  ? 0
                                            : MINUS_INFINITY;
    scores[i] = fma(scores[i], scaled_product(PASS 1), bias);
  }
#endif
}

INLINE void apply_bias(CONTEXT Task task, int top, int first_key, float* scores) {
  UNROLL for (int r = 0; r < 2; ++r) {
    const Row row = row_of(PASS task, own_row(top, r));
    const int key = first_key + own_column();
    const int before = first_seen(PASS task, row) - key;
    const uint seen = max(end_seen(PASS task, row) - key - before, 0);
    UNROLL for (int i = 0; i < SCORES / 2; ++i) {
      if (BOUNDS_APART && (uint)(COLUMN_OF(i) - before) >= seen) AT(scores, r, i) = MINUS_INFINITY;
      if (!BOUNDS_APART)
        AT(scores, r, i) = score_of(PASS AT(scores, r, i), bias_of(PASS task, row, key + COLUMN_OF(i)));
    }
  }
}

#define SCORE_TO_BASE_2 (PLAIN ? scaled_product(PASS TO_BASE_2) : TO_BASE_2)
#define PIVOT_OF(most) ((most) == MINUS_INFINITY ? 0 : (most))
#define OFFSET_OF(pivot) fma(pivot, SCORE_TO_BASE_2, (float)-WEIGHT_SHIFT)

// What the greatest score `most` makes of sums that were weighed against `greatest`.
INLINE float shrink_for(CONTEXT float greatest, float most) {
  return quick_exp2(FUSED ? OFFSET_OF(greatest) - OFFSET_OF(PIVOT_OF(most))
                          : (greatest - PIVOT_OF(most)) * SCORE_TO_BASE_2);
}

INLINE void raise_greatest(CONTEXT Softmax* state, int r, float most) {
  state->shrink[r] = shrink_for(PASS state->greatest[r], most);
  state->greatest[r] = most;
}

// Turns one step's products into weights.
INLINE void online_softmax(CONTEXT Task task, Keys keys, int top, int first_key, MaskTile fetched,
                           float* scores, Softmax* state) {
  add_mask(PASS fetched, scores);
  if (!BOUNDS_APART || is_at_an_end(keys, first_key)) apply_bias(PASS task, top, first_key, scores);
  const float to_base_2 = SCORE_TO_BASE_2;
  float most[2];
  UNROLL for (int r = 0; r < 2; ++r) {
    float2 pair = (float2)(state->greatest[r], AT(scores, r, 0));
    UNROLL for (int i = 1; i < SCORES / 2; ++i) {
      if (i % 2 == 1) pair.x = fmax(pair.x, AT(scores, r, i));
      if (i % 2 == 0) pair.y = fmax(pair.y, AT(scores, r, i));
    }
    most[r] = across_row(fmax(pair.x, pair.y), false);
  }
  UNROLL for (int r = 0; r < 2; ++r) {
    const float pivot = PIVOT_OF(most[r]);
    const float offset = OFFSET_OF(pivot);
    raise_greatest(PASS state, r, most[r]);
    float added = 0;
    UNROLL for (int i = 0; i < SCORES / 2; ++i) {
      AT(scores, r, i) = quick_exp2(FUSED ? fma(AT(scores, r, i), to_base_2, -offset)
                                          : fma(AT(scores, r, i) - pivot, to_base_2, WEIGHT_SHIFT));
      added = i == 0 ? AT(scores, r, i) : added + AT(scores, r, i);
    }
    state->weights[r] = fma(state->weights[r], state->shrink[r], added);
  }
}

INLINE void shrink_sums(float* sums, Softmax state) {
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] *= state.shrink[i / 2 % 2];
}

INLINE float score_again(CONTEXT Task task, Row row, int key) {
  const float bias = bias_of(PASS task, row, key);
  if (is_left_out(bias)) return bias;
  const int query = STRIDED(arg_q_stride, task.sequence, row.head, row.query);
  const int start = STRIDED(arg_k_stride, task.sequence, task.kv_head, key);
  float product = 0;
  _Pragma("unroll 1") for (int i = 0; i < arg_head_size; ++i) {
    product = fma(REAL_AT(q, Q_TYPE, query + i), REAL_AT(k, K_TYPE, start + i), product);
  }
  return score_of(PASS product, bias);
}

// A row's means in ordinary arithmetic. Returns its greatest score and the sum of its weights.
INLINE float2 row_again(CONTEXT Task task, Keys keys, Row row, int column, float* sums) {
  float greatest = MINUS_INFINITY;
  float weights = 0;
  _Pragma("unroll 1") for (int key = keys.first; key < keys.end && weights == 0; ++key) {
    const float score = score_again(PASS task, row, key);
    greatest = fmax(greatest, score);
    if (isnan(score)) weights = score;
  }
  const float start = weights;
  _Pragma("unroll 1") for (float headroom = 1;; headroom = HEADROOM) {
    weights = start;
    UNROLL for (int i = 0; i < SUMS / 2; ++i) sums[i] = usable(start);
    const float gain = headroom == 1 ? 1 : 1 / HEADROOM;
    _Pragma("unroll 1") for (int key = keys.first; key < keys.end && !isnan(usable(weights)); ++key) {
      if (is_left_out(bias_of(PASS task, row, key))) continue;
      const float weight = weight_of(score_again(PASS task, row, key), greatest) * (1 << WEIGHT_SHIFT);
      const int values = STRIDED(arg_v_stride, task.sequence, task.kv_head, key);
      weights += weight;
      UNROLL for (int i = 0; i < SUMS / 2; ++i) {
        const float value = REAL_AT(v, V_TYPE, values + min(column + COLUMN_OF(i), arg_value_size - 1));
        sums[i] = fma(usable(weight), value * gain, sums[i]);
      }
    }
    const float inverse = normalized(1.0f, weights);
    bool finite = true;
    UNROLL for (int i = 0; i < SUMS / 2; ++i) {
      sums[i] = scaled_back(sums[i] * inverse, headroom);
      finite = finite && isfinite(sums[i]);
    }
    if (finite || headroom > 1) break;
  }
  return (float2)(greatest, weights);
}

INLINE void store_row(CONTEXT Task task, int in_tile, int column, const float* sums, float inverse,
                      Shares shares) {
  const Row row = row_of(PASS task, in_tile);
  const int end = row.present ? arg_value_size : 0;
#if SPLIT
  UNROLL for (int i = 0; i < SUMS / 2; ++i) {
    if (column + COLUMN_OF(i) < end)
      store_mean(PASS task, in_tile, column + COLUMN_OF(i), sums[i] * inverse, shares);
  }
#else
  global uint2* start =
      (global uint2*)y + STRIDED(arg_y_stride, task.sequence, row.head, row.query) / (8 / BYTES_OF(Y_TYPE));
  if (Y_TYPE == F32) {
    UNROLL for (int i = 0; i < SUMS / 2; i += 2) {
      if (column + 4 * i < end)
        start[column / 2 + 2 * i] = as_uint2((float2)(sums[i], sums[i + 1]) * inverse);
    }
    return;
  }
  // Neighbours swap pairs, so that one store fills whole sectors of 32 bytes.
  const bool odd = get_local_id(0) % 2 == 1;
  if (odd) column += 6;
  UNROLL for (int i = 0; i < SUMS / 2; i += 4) {
    const uint left = packed_pair(sums[i] * inverse, sums[i + 1] * inverse);
    const uint right = packed_pair(sums[i + 2] * inverse, sums[i + 3] * inverse);
    const uint other = from_partner(odd ? left : right, 1);
    if (column + 4 * i < end) start[column / 4 + i] = odd ? (uint2)(other, right) : (uint2)(left, other);
  }
#endif
}

// The epilogue. A row is taken again where the tensor cores may have spoiled it: they multiply a masked key's
// values by 0, which makes NaN of an infinity, and an f32 that does not split reaches them as NaN. So is
// one whose means are near the top of the range, which a sum or the rounding of the weights may take them
// beyond.
INLINE void finish_fragment(CONTEXT Task task, Keys keys, int top, const float* sums, Softmax state) {
  const int column = task.value_tile * TILE_VALUES + own_column();
  UNROLL for (int r = 0; r < 2; ++r) {
    const int in_tile = own_row(top, r);
    const Row row = row_of(PASS task, in_tile);
    float2 totals = (float2)(PLAIN ? scaled_product(PASS state.greatest[r]) : state.greatest[r],
                             across_row(state.weights[r], true));
    float own[SUMS / 2];
    float probe = 0.0f * totals.y;
    UNROLL for (int i = 0; i < SUMS / 2; ++i) {
      own[i] = AT(sums, r, i);
      probe = fma(own[i], own[i], probe);
    }
    const float most = BFLOAT ? 0x1p63f : 65000 * totals.y;
    const bool huge = FUSED && fabs(totals.x) > HUGE_OFFSET && !is_minus_infinity(totals.x);
    float inverse = normalized(1.0f, totals.y);
    if ((!(across_row(probe, true) <= most * most) || huge) && row.present) {
      totals = row_again(PASS task, keys, row, column, own);
      inverse = 1;
      UNROLL for (int i = 0; !SPLIT && i < SUMS / 2; ++i) own[i] = guarded(own[i], totals.y);
    }
    if (!SPLIT && GUARD == 1) inverse = guarded(inverse, totals.y);
    const Shares shares = shares_of(PASS task, in_tile, totals.x, totals.y * (1.0f / (1 << WEIGHT_SHIFT)));
    store_row(PASS task, in_tile, column, own, inverse, shares);
#if SPLIT
    warp_barrier();
    if (own_column() == 0) store_weights(PASS task, in_tile, shares.greatest, shares.weights);
#endif
  }
}

// For tensorop 0.3
