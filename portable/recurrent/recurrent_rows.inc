// A whole step of a recurrence in one launch, from the state in `earlier`. A task is one hidden unit of SEQUENCES
// sequences. Its ROW_THREADS work items take the chunks of r's rows in turn, and leave their sums in local memory. A
// group's tasks are some units of BLOCKS such blocks of sequences, so that it reads little of both operands.
//
// From the host:
//   ROW_THREADS, SEQUENCES, BLOCKS  as above
//   R_TYPE, LANES                   of r, [directions, gates, hidden, hidden]; elements in a chunk
//   arg_unit_groups, arg_line_groups  groups along the hidden units, and along one direction's sequences

#define EARLIER_STATE earlier
#include "cells.inc"
#define FACTOR_TYPE R_TYPE
#include "subnormal_factors.inc"

#define TASKS (GROUP_SIZE / ROW_THREADS)
#define SUMS (GATES * SEQUENCES)
// One more in a row spreads the tasks over the banks.
#define PARTIAL(task, sum, row_lane) partials[((sum) * TASKS + (task)) * (ROW_THREADS + 1) + (row_lane)]

// A task's direction, first sequence and unit.
INLINE int4 task_place(CONTEXT int task) {
  int line_group = over_unit_groups(group_id());
  int direction = over_line_groups(line_group);
  return make_int4(direction, ((line_group - direction * arg_line_groups) * BLOCKS + divide_by_constant(task, TASKS / BLOCKS)) * SEQUENCES,
                   (group_id() - line_group * arg_unit_groups) * (TASKS / BLOCKS) + modulo_constant(task, TASKS / BLOCKS), 0);
}

// Returns the watch on its factors.
INLINE uint sum_rows(CONTEXT int task, int row_lane, bool careful) {
  int4 place = min(task_place(PASS task), make_int4(arg_directions - 1, arg_batch - 1, arg_hidden - 1, 0));
  int chunks = divide_by_constant(arg_hidden, LANES);
  uint watch = NEW_WATCH;
  Real sums[SUMS];
  UNROLL for (int i = 0; i < SUMS; ++i) sums[i] = 0.0f;
  UNROLL_BY_4 for (int chunk = row_lane; chunk < chunks; chunk += ROW_THREADS) {
    uint4 weights[GATES];
    uint4 states[SEQUENCES];
    UNROLL for (int i = 0; i < GATES; ++i) weights[i] = LOAD(r, ((place.x * GATES + i) * arg_hidden + place.z) * chunks + chunk, LANES * REAL_BYTES);
    UNROLL for (int i = 0; i < SEQUENCES; ++i)
      states[i] = LOAD(earlier, (place.x * arg_batch + min(place.y + i, arg_batch - 1)) * chunks + chunk, LANES * REAL_BYTES);
    UNROLL for (int i = 0; i < LANES * SUMS; ++i) {
      Real weight = real_from_words(lane_of(weights[i % GATES], i / SUMS, REAL));
      Real state_value = real_from_words(lane_of(states[i % SUMS / GATES], i / SUMS, REAL));
      if (i % SUMS < GATES) watch = watched(watch, weight);
      if (i % GATES == 0) watch = watched(watch, state_value);
      sums[i % SUMS] = multiply_add_if(careful, weight, state_value, sums[i % SUMS]);
    }
  }
  UNROLL for (int i = 0; i < SUMS; ++i) PARTIAL(task, i, row_lane) = sums[i];
  return watch;
}

INLINE Real total_of(CONTEXT int task, int sequence, int which) {
  Real total = 0.0f;
  UNROLL for (int lane = 0; lane < ROW_THREADS; ++lane) total += PARTIAL(task, sequence * GATES + min(which, GATES - 1), lane);
  return total;
}

INLINE void work(CONTEXT int group, int item) {
  int task = modulo_constant(item, TASKS);
  int sequence = divide_by_constant(item, TASKS);
  int4 place = task_place(PASS task);
  bool has_unit = sequence < SEQUENCES && place.x < arg_directions && place.y + sequence < arg_batch && place.z < arg_hidden;
  Unit unit = unit_at(PASS has_unit ? place.x * arg_batch + place.y + sequence : 0, has_unit ? place.z : 0);
  uint watch = sum_rows(PASS divide_by_constant(item, ROW_THREADS), modulo_constant(item, ROW_THREADS), false);
#ifdef CAREFUL_PRODUCTS
  if (saw_subnormal(watch)) sum_rows(PASS divide_by_constant(item, ROW_THREADS), modulo_constant(item, ROW_THREADS), true);
#endif
  SYNCHRONIZE();
  if (!has_unit) return;
  update_unit(PASS unit, make_real4(total_of(PASS task, sequence, 0), total_of(PASS task, sequence, 1), total_of(PASS task, sequence, 2),
                                    total_of(PASS task, sequence, 3)));
}

// For tensorop 0.3
