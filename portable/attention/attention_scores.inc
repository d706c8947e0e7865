// Attention's scores, for the output that asks for them. A work item gives one.
//
// From the host:
//   STAGE                             0 for the scaled products, 1 for one step further, and 2 for both
//   arg_items, arg_rows, arg_columns  scores, rows of one key head, and keys

#include "elements.inc"
#include "attention_rows.inc"

#define FACTOR_TYPE Q_TYPE
#include "subnormal_factors.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_items) return;
  int line = over_columns(index);
  int key = index - line * arg_columns;
  int pair = over_rows(line);
  Task task = task_for(PASS pair, line - pair * arg_rows);
  Row row = row_of(PASS task, 0);
  int query_start = STRIDED(arg_q_stride, task.sequence, row.head, row.query);
  int key_start = STRIDED(arg_k_stride, task.sequence, task.kv_head, key);
  Real sum = to_real(0);
  for (int i = 0; i < arg_head_size; ++i) {
    Real of_query = REAL_AT(q, Q_TYPE, query_start + i);
    Real of_key = REAL_AT(k, K_TYPE, key_start + i);
    sum = multiply_add_if(true, of_query, of_key, sum);
  }

  Real bias = bias_of(PASS task, row, key);
  Real score = STAGE == 2 ? score_of(PASS sum, bias) : scaled_product(PASS sum);
  if (STAGE == 1) score = MASK_FIRST == 0 ? capped(PASS score) : is_minus_infinity(bias) ? bias : score + bias;
  int place = ((task.sequence * arg_kv_heads * arg_sharing + row.head) * arg_queries + row.query) * arg_columns + key;
  SET_ELEMENT(y, Y_TYPE, place, element_of(score, Y_TYPE));
}

// For tensorop 0.3
