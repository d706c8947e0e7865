// Merges the states of attention's splits, in their order. A work item gives one element of the result.
//
// From the host:
//   SINKS                             defined if each head has one more score, whose value is zero
//   arg_items, arg_rows, arg_columns  elements of the result, rows of one key head, and the value size

#include "elements.inc"
#include "attention_state.inc"

// The splits whose loads are under way together.
#define BATCH 16

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  int line = over_columns(index);
  int column = index - line * arg_columns;
  int pair = over_rows(line);
  Task task = task_for(PASS pair, line - pair * arg_rows);
  task.value_tile = column / TILE_VALUES;

  Row row = row_of(PASS task, 0);
#ifdef SINKS
  Real sink = REAL_AT(sinks, Y_TYPE, row.head);
#else
  Real sink = MINUS_INFINITY;
#endif
  Real greatest = sink;
  Real weights = weight_of(sink, greatest);
  Real sum = to_real(0);
  Real shrunk_sum = to_real(0);
  for (int first = 0; first < arg_splits; first += BATCH) {
    Real tops[BATCH];
    Real totals[BATCH];
    Real means[BATCH];
    Real most = greatest;
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int split = min(first + i, arg_splits - 1);
      int place = weights_of(PASS task, split, 0);
      int own = state_of(PASS task, split, 0) + column;
      tops[i] = REAL_AT(state, REAL, place);
      totals[i] = REAL_AT(state, REAL, place + 1);
      means[i] = REAL_AT(state, REAL, own);
      most = fmax(most, tops[i]);
    }
    Real shrink = weight_of(greatest, most);
    greatest = most;
    weights *= shrink;
    sum *= usable(shrink);
    shrunk_sum *= usable(shrink);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      Real weight = weight_of(tops[i], most) * totals[i];
      if (first + i >= arg_splits) continue;
      weights += weight;
      sum = multiply_add(usable(weight), means[i], sum);
      shrunk_sum = multiply_add(usable(weight), exactly(means[i] * (1.0f / HEADROOM)), shrunk_sum);
    }
  }
  Real mean = normalized(sum, weights);
  if (!isfinite(mean)) mean = scaled_back(normalized(shrunk_sum, weights), HEADROOM);
  int place = STRIDED(arg_y_stride, task.sequence, row.head, row.query) + column;
  SET_ELEMENT(y, Y_TYPE, place, element_of(guarded(mean, weights), Y_TYPE));
}

// For tensorop 0.3
