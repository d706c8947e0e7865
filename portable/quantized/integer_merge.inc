// Adds up the sums of an integer GEMM's split-K, and applies the epilogue. A work item takes four columns.
//
// From the host:
//   PARTIALS_TYPE              i32
//   arg_splits                 sums for each output
//   arg_row_fours, arg_rows    work items in a row, and rows in a matrix

#include "elements.inc"
#include "integer_epilogue.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  int line = over_row_fours(index);
  int column = 4 * (index - line * arg_row_fours);
  int matrix = over_rows(line);
  if (matrix >= arg_matrices) return;
  int last = arg_n - 1 - column;
  uint4 sums = NO_CHUNK;
  for (int split = 0; split < arg_splits; ++split) {
    int first = (split * arg_matrices * arg_m + line) * arg_n + column;
    sums += make_uint4(partials[first], partials[first + min(1, last)], partials[first + min(2, last)],
                       partials[first + min(3, last)]);
  }
  store_four(PASS 0, matrix, line - matrix * arg_m, column, sums);
}

// For tensorop 0.3
