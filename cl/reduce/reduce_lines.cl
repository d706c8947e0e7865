// Reduces contiguous rows, or parts of them, on a processor. A work item takes one, and keeps several
// running totals so that no step waits for the one before.
//
// From the host:
//   ALIGNED, BATCH, LONG_ROWS  not used; as for reduce_rows

#include "reduce_output.cl"

#define TOTALS 8

INLINE Acc value_at(global const void* input, int position) {
  return lift(element(load_chunk(input, position, INPUT_BYTES), 0, INPUT_BYTES), position);
}

INLINE Acc quick_value_at(global const void* input, int position) {
  return quick_lift(element(load_chunk(input, position, INPUT_BYTES), 0, INPUT_BYTES), position);
}

KERNEL reduce_lines(global void* restrict output, global const void* restrict input,
                    INDICES_PARAMETER Arguments args) {
  const int task = get_global_id(0);
  if (task >= arg_tasks) return;
  const int row = over_parts(task);
  const int skipped = (task - row * arg_parts) * arg_part_length;
  int next = row * arg_length + skipped;
  const int end = next + min(arg_part_length, arg_length - skipped);

  Acc totals[TOTALS];
  UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = identity();
  for (; next + TOTALS <= end; next += TOTALS) {
    UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] =
        quick_combine(totals[i], quick_value_at(input, next + i));
  }
  for (; next < end; ++next) totals[0] = quick_combine(totals[0], quick_value_at(input, next));
  UNROLL for (int i = TOTALS - 1; i > 0; --i) totals[i / 2] = quick_combine(totals[i / 2], totals[i]);
#ifdef RESCALE
  if (needs_care(totals[0])) {
    totals[0] = identity();
    for (next = row * arg_length + skipped; next < end; ++next)
      totals[0] = combine(totals[0], value_at(input, next));
  }
#endif
  STORE_TOTALS(task, totals);
}

// For tensorop 0.3
