// What the attention kernels share: which queries and keys a group has, and what is added to a score.
//
// The queries of all heads that share a key head are the rows of one matrix, position by position. A group takes
// TILE_ROWS of them, TILE_VALUES columns of the result, and one split of the keys.
//
// From the host:
//   Q_TYPE, K_TYPE, V_TYPE, Y_TYPE     of the queries, keys, values and results
//   MASK_TYPE, LENGTHS_TYPE            defined if there is a mask; if each sequence has its own number of keys
//   SOFTCAP, MASK_FIRST                1 if scores are capped; 1 if that is after the mask is added
//   TILE_ROWS, TILE_KEYS, TILE_VALUES  a group's rows, the keys of one step, and its columns
//   arg_batch, arg_kv_heads, arg_sharing  sequences; key heads; query heads for each of those
//   arg_queries, arg_keys              positions; the keys end where a shorter mask does
//   arg_head_size, arg_value_size      the length of a query or key, and of a value
//   arg_past, arg_left, arg_right      the first query's position among the keys; how far from its own it sees
//   arg_q_stride(axis), arg_k_stride(axis), arg_v_stride(axis), arg_y_stride(axis), arg_mask_stride(axis)
//                                      elements between sequences, heads and positions
//   STARTS                             1 if each of those has a fourth number: the elements before the tensor
//   GUARD                              the rows that give zeros for NaN: 0 those without keys, 1 none, 2 all
//   MASKING                            what -inf does to a key: 0 leaves it out, 1 replaces its score, 2 is added to that
//   arg_scale_low, arg_scale_high, arg_softcap_low, arg_softcap_high  the words of those numbers
//   arg_row_tiles, arg_value_tiles, arg_splits  groups along the rows, the columns and the keys
//   arg_first_key, arg_split_keys      where this launch's keys begin, and how many a split has

#define ROWS (arg_queries * arg_sharing)
#define START_OF(stride) (ON(STARTS) ? stride(3) : 0)
#define STRIDED(stride, sequence, head, position) \
  (START_OF(stride) + (sequence) * stride(0) + (head) * stride(1) + (position) * stride(2))
#define MINUS_INFINITY to_real(exactly(as_float(0xff800000u)))
#define TO_BASE_2 (to_real(1.44269502f) + to_real(1.92596299e-8f) - to_real(4.2373394e-16f))

RECORD(Task) {
  int sequence;
  int kv_head;
  int first_row;  // Beyond the rows in a surplus group.
  int value_tile;
  int split;
  int keys;    // Of this sequence.
  int offset;  // Its first query's position among them.
};

RECORD(Row) {
  bool present;
  int head;
  int query;
};

INLINE Task task_for(CONTEXT int pair, int first_row) {
  Task task;
  int sequence = over_kv_heads(pair);
  task.sequence = min(sequence, arg_batch - 1);
  task.kv_head = pair - sequence * arg_kv_heads;
  task.first_row = sequence < arg_batch ? first_row : ROWS;
  task.value_tile = 0;
  task.split = 0;
#ifdef LENGTHS_TYPE
  int given = INDEX_AT(lengths, LENGTHS_TYPE, task.sequence);
  task.keys = min(given, arg_keys);
  task.offset = given - arg_queries;
#else
  task.keys = arg_keys;
  task.offset = arg_past;
#endif
  return task;
}

// The last rows of a head come first: under a causal mask they have the most keys.
INLINE Task group_task(CONTEXT int group) {
  int tile = over_value_tiles(group);
  int part = over_row_tiles(tile);
  int pair = over_splits(part);
  Task task = task_for(PASS pair, ((part + 1) * arg_row_tiles - 1 - tile) * TILE_ROWS);
  task.value_tile = group - tile * arg_value_tiles;
  task.split = part - pair * arg_splits;
  return task;
}

// A row beyond the last stands for the last, so that it is safe to read.
INLINE Row row_of(CONTEXT Task task, int in_tile) {
  Row row;
  int number = min(task.first_row + in_tile, ROWS - 1);
  row.present = task.first_row + in_tile < ROWS;
  row.query = over_sharing(number);
  row.head = (task.kv_head - row.query) * arg_sharing + number;
  return row;
}

INLINE int first_seen(CONTEXT Task task, Row row) {
  return max(row.query + task.offset - arg_left, 0);
}

INLINE int end_seen(CONTEXT Task task, Row row) {
  return min(row.query + task.offset + arg_right + 1, task.keys);
}

RECORD(Keys) {
  int first;
  int end;
  int first_clear;  // From here to `end_clear`, every row sees every key, unless the mask says otherwise.
  int end_clear;
};

// Those of the group's split that any of its rows sees.
INLINE Keys keys_of(CONTEXT Task task) {
  Row top = row_of(PASS task, 0);
  Row bottom = row_of(PASS task, TILE_ROWS - 1);
  int start = arg_first_key + task.split * arg_split_keys;
  Keys keys;
  keys.first = max(start, first_seen(PASS task, top) & -TILE_KEYS);
  keys.end = top.present ? min(start + arg_split_keys, end_seen(PASS task, bottom)) : 0;
  keys.first_clear = first_seen(PASS task, bottom);
  keys.end_clear = end_seen(PASS task, top);
  return keys;
}

INLINE bool is_at_an_end(Keys keys, int first) {
  return first < keys.first_clear || first + TILE_KEYS > keys.end_clear;
}

INLINE bool has_bias(Keys keys, int first) {
#ifdef MASK_TYPE
  return true;
#else
  return is_at_an_end(keys, first);
#endif
}

// By its bits, since GLSL may compile a comparison as if there were no infinities.
INLINE bool is_minus_infinity(Real x) {
  return same_words(words_from_real(x), words_from_real(MINUS_INFINITY));
}

// -inf for a key that takes no part.
INLINE Real bias_of(CONTEXT Task task, Row row, int key) {
  if (key < first_seen(PASS task, row) || key >= end_seen(PASS task, row)) return MINUS_INFINITY;
#ifdef MASK_TYPE
  int index = STRIDED(arg_mask_stride, task.sequence, row.head, row.query) + key;
  uint2 bits = ELEMENT(mask, MASK_TYPE, index);
  if (MASK_TYPE != BOOLEAN) return real_of(bits, MASK_TYPE);
  if (bits.x == 0u) return MINUS_INFINITY;
#endif
  return to_real(0);
}

// Otherwise its value counts with a weight of 0, which makes NaN of an infinity.
INLINE bool is_left_out(Real bias) {
  return MASKING == 0 && is_minus_infinity(bias);
}

INLINE Real scaled_product(CONTEXT Real dot_product) {
  return exactly(dot_product * real_from_words(GIVEN(arg_scale_low, arg_scale_high)));
}

INLINE Real capped(CONTEXT Real score) {
#if SOFTCAP
  Real cap = real_from_words(GIVEN(arg_softcap_low, arg_softcap_high));
  return is_nan(score) ? score : cap * tanh(score / cap);
#else
  return score;
#endif
}

INLINE Real score_of(CONTEXT Real dot_product, Real bias) {
  Real score = scaled_product(PASS dot_product);
  score = MASK_FIRST != 0 ? capped(PASS score + bias) : capped(PASS score) + bias;
  return MASKING != 2 && is_minus_infinity(bias) ? bias : exactly(score);
}

// e^(score - greatest), and 0 where both are -inf.
INLINE Real weight_of(Real score, Real greatest) {
  if (is_minus_infinity(score)) return to_real(0);
  Real gap = exactly(score - greatest);
  return is_nan(gap) ? gap : exp2(gap * TO_BASE_2);
}

// What values are weighed with. Where a row of NaN becomes zeros, its sums must still show a value that is not finite.
INLINE Real usable(Real weight) {
  return GUARD == 2 && is_nan(weight) ? to_real(0) : weight;
}

// A row without keys gives zeros.
INLINE Real normalized(Real sum, Real weights) {
  return same_words(words_from_real(usable(weights)), NO_BITS) ? sum : sum / weights;
}

// A whole row's mean, as it is stored.
INLINE Real guarded(Real mean, Real weights) {
  bool gives_zeros = GUARD == 2 && is_nan(weights);
  bool is_empty = GUARD == 1 && same_words(words_from_real(weights), NO_BITS);
  if (is_empty || (gives_zeros && !isfinite(mean))) return to_real(exactly(as_float(0x7fc00000u)));
  return gives_zeros ? to_real(0) : mean;
}

// For tensorop 0.3
