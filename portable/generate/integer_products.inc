// Partial sums of matrix products of integers, which wrap: [parts, matrices, rows, columns]. An element adds up
// its part's stretch of one row of `a` times one column of `b`.
//
// From the host:
//   A_TYPE, B_TYPE                       the same as the result's
//   arg_matrices, arg_rows, arg_columns  of the result
//   arg_depth, arg_part_depth            the terms of a whole sum, and of a part
//   arg_a_step, arg_b_step               elements from one matrix to the next, or 0 if there is only one

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int line = over_columns(index);
  int stack = over_rows(line);
  int part = over_matrices(stack);
  int matrix = stack - part * arg_matrices;
  int row_start = matrix * arg_a_step + (line - stack * arg_rows) * arg_depth;
  int column_start = matrix * arg_b_step + index - line * arg_columns;
  int end = min((part + 1) * arg_part_depth, arg_depth);
  uint2 sum = NO_BITS;
  for (int k = part * arg_part_depth; k < end; ++k) {
    int left = row_start + k;
    int right = column_start + k * arg_columns;
    sum = add_words(sum, multiply_words(ELEMENT(a, A_TYPE, left), ELEMENT(b, B_TYPE, right)));
  }
  return wrapped(sum, RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
