// Some steps of linear attention. The columns of a head's state do not depend on each other, so a work item holds one
// in registers through all its steps, and writes that column of `y`.
//
//   state = fade * state
//   state += key * (beta * (value - key . state))   or, without betas, key * value
//   y = scale * (query . state)
//
// From the host:
//   KEY_SIZE                     the rows of a state
//   Y_TYPE, QUERIES_TYPE, KEYS_TYPE, VALUES_TYPE  one type
//   FADES_TYPE, BETAS_TYPE       each defined if there is that input
//   FADES_BY_ROW, arg_one_beta   1 if each row has a factor of its own; 1 if all heads share a beta
//   arg_columns, arg_value_size  work items, and how many of them share a state
//   arg_heads, arg_group         heads of keys, and of queries for each of those
//   arg_first_step, arg_end_step, arg_steps  those of this launch, and how many there are
//   arg_scale_low, arg_scale_high  a Real

#include "elements.inc"

#define FACTOR_TYPE KEYS_TYPE
#include "subnormal_factors.inc"

// Returns false, and leaves the state as it was, if the steps must be taken again with care.
INLINE bool take_steps(CONTEXT int index, bool careful) {
  int line = over_value_size(index);
  int column = index - line * arg_value_size;
  int sequence = over_heads(line);
  int head = line - sequence * arg_heads;
  int top = line * KEY_SIZE * arg_value_size + column;

  Real scale = real_from_words(GIVEN(arg_scale_low, arg_scale_high));
  Real held[KEY_SIZE];
  uint watch = NEW_WATCH;
  UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
    held[row] = REAL_AT(state, REAL, top + row * arg_value_size);
    watch = watched(watch, held[row]);
  }
  for (int step = arg_first_step; step < arg_end_step; ++step) {
    int token = sequence * arg_steps + step;
    int vector = token * arg_heads + head;
#ifdef FADES_TYPE
    UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
      int place = FADES_BY_ROW != 0 ? vector * KEY_SIZE + row : vector;
      Real fade = REAL_AT(fades, FADES_TYPE, place);
      held[row] = product_if(careful, held[row], fade);
    }
#endif
    Real update = REAL_AT(values, VALUES_TYPE, vector * arg_value_size + column);
    watch = watched(watch, update);
#ifdef BETAS_TYPE
    Real stored = 0.0f;
    UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
      Real key = REAL_AT(keys, KEYS_TYPE, vector * KEY_SIZE + row);
      stored = multiply_add_if(careful, key, held[row], stored);
    }
    int which = arg_one_beta != 0 ? token : vector;
    Real beta = REAL_AT(betas, BETAS_TYPE, which);
    watch = watched(watch, beta);
    update = product_if(careful, beta, exactly(update - stored));
#endif
    UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
      Real key = REAL_AT(keys, KEYS_TYPE, vector * KEY_SIZE + row);
      watch = watched(watch, key);
      held[row] = multiply_add_if(careful, key, update, held[row]);
    }
    for (int query = vector * arg_group; query < (vector + 1) * arg_group; ++query) {
      Real sum = 0.0f;
      UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
        Real of_query = REAL_AT(queries, QUERIES_TYPE, query * KEY_SIZE + row);
        watch = watched(watch, of_query);
        sum = multiply_add_if(careful, of_query, held[row], sum);
      }
      SET_ELEMENT(y, Y_TYPE, query * arg_value_size + column, element_of(sum * scale, Y_TYPE));
    }
  }
  if (!careful && saw_subnormal(watch)) return false;
  UNROLL for (int row = 0; row < KEY_SIZE; ++row) {
    SET_ELEMENT(state, REAL, top + row * arg_value_size, words_from_real(held[row]));
  }
  return true;
}

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_columns || take_steps(PASS index, false)) return;
#ifdef CAREFUL_PRODUCTS
  take_steps(PASS index, true);
#endif
}

// For tensorop 0.3
