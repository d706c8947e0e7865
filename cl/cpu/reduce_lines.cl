// Reduces contiguous rows, or parts of them, on a processor. A work item takes one.

#include "input.inc"
#include "reduce_output.inc"
// What follows builds on that.
#include "line_total.cl"

KERNEL reduce_lines(KERNEL_PARAMETERS) {
  const int task = get_global_id(0);
  if (task >= arg_tasks) return;
  const int row = over_parts(task);
  const int skipped = (task - row * arg_parts) * arg_part_length;
  const Acc total = line_total(PASS row * arg_length + skipped, min(arg_part_length, arg_length - skipped));
  store_totals(PASS task, &total);
}

// For tensorop 0.3
