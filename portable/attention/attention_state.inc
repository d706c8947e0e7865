// Where the keys are split, among groups or among launches, each group leaves its state for attention_merge. For
// each split and row, that is the weighted sums of the values; then for each tile of those, the greatest score and
// the sum of the weights. A later launch adds to what is there.
//
// From the host:
//   SPLIT  1 if `y` is the state

#include "attention_rows.inc"

INLINE int state_of(CONTEXT Task task, int split, int in_tile) {
  int pair = (split * arg_batch + task.sequence) * arg_kv_heads + task.kv_head;
  return (pair * ROWS + task.first_row + in_tile) * (arg_value_size + 2 * arg_value_tiles);
}

INLINE int weights_of(CONTEXT Task task, int split, int in_tile) {
  return state_of(PASS task, split, in_tile) + arg_value_size + 2 * task.value_tile;
}

// A row's totals with those of earlier launches, and what each side's sums count for in them.
RECORD(Shares) {
  Real greatest;
  Real weights;
  Real own;
  Real earlier;
};

INLINE Shares shares_of(CONTEXT Task task, int in_tile, Real greatest, Real weights) {
  Shares shares;
  shares.greatest = greatest;
  shares.weights = weights;
  shares.own = shares.earlier = to_real(1);
#if SPLIT
  if (arg_first_key == 0 || task.first_row + in_tile >= ROWS) return shares;
  int place = weights_of(PASS task, task.split, in_tile);
  Real before = REAL_AT(y, REAL, place);
  shares.greatest = fmax(greatest, before);
  shares.own = weight_of(greatest, shares.greatest);
  shares.earlier = weight_of(before, shares.greatest);
  shares.weights = weights * shares.own + REAL_AT(y, REAL, place + 1) * shares.earlier;
#endif
  return shares;
}

#if SPLIT
INLINE void store_sum(CONTEXT Task task, int in_tile, int column, Real sum, Shares shares) {
  int place = state_of(PASS task, task.split, in_tile) + column;
  if (arg_first_key > 0) sum = sum * shares.own + REAL_AT(y, REAL, place) * shares.earlier;
  SET_ELEMENT(y, REAL, place, words_from_real(sum));
}

// Once every work item of the row has its shares.
INLINE void store_weights(CONTEXT Task task, int in_tile, Real greatest, Real weights) {
  if (task.first_row + in_tile >= ROWS) return;
  int place = weights_of(PASS task, task.split, in_tile);
  SET_ELEMENT(y, REAL, place, words_from_real(greatest));
  SET_ELEMENT(y, REAL, place + 1, words_from_real(weights));
}
#endif
