// Merges the states of attention's splits, in their order. A work item gives one element of the result.
//
// From the host:
//   SINKS                             defined if each head has one more score, whose value is zero
//   arg_items, arg_rows, arg_columns  elements of the result, rows of one key head, and the value size

#include "elements.inc"
#include "attention_state.inc"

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
  for (int split = 0; split < arg_splits; ++split) {
    int place = weights_of(PASS task, split, 0);
    greatest = fmax(greatest, REAL_AT(state, REAL, place));
  }
  Real sum = to_real(0);
  Real shrunk_sum = to_real(0);
  Real weights = weight_of(sink, greatest);
  for (int split = 0; split < arg_splits; ++split) {
    int place = weights_of(PASS task, split, 0);
    int own = state_of(PASS task, split, 0) + column;
    Real weight = weight_of(REAL_AT(state, REAL, place), greatest) * REAL_AT(state, REAL, place + 1);
    Real mean = REAL_AT(state, REAL, own);
    weights += weight;
    sum = multiply_add(weight, mean, sum);
    shrunk_sum = multiply_add(weight, exactly(mean * (1.0f / HEADROOM)), shrunk_sum);
  }
  Real mean = normalized(sum, weights);
  if (!isfinite(mean)) mean = scaled_back(normalized(shrunk_sum, weights), HEADROOM);
  int place = STRIDED(arg_y_stride, task.sequence, row.head, row.query) + column;
  SET_ELEMENT(y, Y_TYPE, place, element_of(guarded(mean, weights), Y_TYPE));
}

// For tensorop 0.3
