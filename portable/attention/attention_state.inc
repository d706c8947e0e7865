// Where the keys are split, among groups or among launches, each group leaves its state for attention_merge. For
// each split and row, that is the weighted means of the values; then for each tile of those, the greatest score and
// the sum of the weights. A later launch adds to what is there.
//
// From the host:
//   SPLIT  1 if `y` is the state

#include "attention_rows.inc"

// A weighted sum that overflows is taken again with the values divided by this, 2^32.
#define HEADROOM to_real(4294967296.0f)

INLINE int state_of(CONTEXT Task task, int split, int in_tile) {
  int pair = (split * arg_batch + task.sequence) * arg_kv_heads + task.kv_head;
  return (pair * ROWS + task.first_row + in_tile) * (arg_value_size + 2 * arg_value_tiles);
}

INLINE int weights_of(CONTEXT Task task, int split, int in_tile) {
  return state_of(PASS task, split, in_tile) + arg_value_size + 2 * task.value_tile;
}

// Halves, so that the rounding of a sum of weighted means cannot make it overflow.
INLINE Real half_share(Real weights, Real all_weights) {
  return GUARD == 2 && is_nan(all_weights) ? to_real(0) : exactly(normalized(weights, all_weights) * 0.5f);
}

// A row's totals with those of earlier launches, and half of what each side's means count for in them.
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
  Real own = weights * weight_of(greatest, shares.greatest);
  Real earlier = REAL_AT(y, REAL, place + 1) * weight_of(before, shares.greatest);
  shares.weights = own + earlier;
  shares.own = half_share(own, shares.weights);
  shares.earlier = half_share(earlier, shares.weights);
#endif
  return shares;
}

#if SPLIT
INLINE void store_mean(CONTEXT Task task, int in_tile, int column, Real mean, Shares shares) {
  int place = state_of(PASS task, task.split, in_tile) + column;
  if (arg_first_key > 0) mean = scaled_back(mean * shares.own + REAL_AT(y, REAL, place) * shares.earlier, to_real(2));
  SET_ELEMENT(y, REAL, place, words_from_real(mean));
}

// Once every work item of the row has its shares.
INLINE void store_weights(CONTEXT Task task, int in_tile, Real greatest, Real weights) {
  if (task.first_row + in_tile >= ROWS) return;
  int place = weights_of(PASS task, task.split, in_tile);
  SET_ELEMENT(y, REAL, place, words_from_real(greatest));
  SET_ELEMENT(y, REAL, place + 1, words_from_real(weights));
}
#endif

// For tensorop 0.3
