// Reduces contiguous rows, or parts of them, on a processor. A work item takes one, and keeps several
// running totals so that no step waits for the one before.

#include "input.inc"
#include "reduce_output.inc"

#define TOTALS 8
#define QUICK_VALUE(position) quick_lift(input_element(PASS position), position)

KERNEL reduce_lines(KERNEL_PARAMETERS) {
  const int task = get_global_id(0);
  if (task >= arg_tasks) return;
  const int row = over_parts(task);
  const int skipped = (task - row * arg_parts) * arg_part_length;
  int next = row * arg_length + skipped;
  const int end = next + min(arg_part_length, arg_length - skipped);

  Acc totals[TOTALS];
  UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = IDENTITY;
  for (; next + TOTALS <= end; next += TOTALS) {
    UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = quick_combine(totals[i], QUICK_VALUE(next + i));
  }
  for (; next < end; ++next) totals[0] = quick_combine(totals[0], QUICK_VALUE(next));
  UNROLL for (int i = TOTALS - 1; i > 0; --i) totals[i / 2] = quick_combine(totals[i / 2], totals[i]);
#ifdef MAY_NEED_CARE
  // The words are no longer at hand, so zeros count as faint too.
  if (needs_care(with_trace(totals[0], word_chunk(1u)))) {
    totals[0] = IDENTITY;
    for (next = row * arg_length + skipped; next < end; ++next)
      totals[0] = combine(totals[0], lift(input_element(PASS next), next));
  }
#endif
  store_totals(PASS task, totals);
}

// For tensorop 0.3
