// All steps of Gaussian elimination with partial pivoting, for matrices that fit in local memory. A work item has one row.
//
// From the host:
//   TEAM, RESULT_TYPE       work items for each matrix, which has no more rows; the type of the determinants
//   arg_matrices, arg_size  the input's extents

#include "elimination.inc"

#define MATRIX_AT(row, column) entries[(first + (row)) * (TEAM + 1) + (column)]

// Such a number is far from both ends of the range.
INLINE bool is_within_powers(Real x, int exponent) {
  return BOTH(fabs(x) > times_two_to(to_real(1), -exponent), fabs(x) < times_two_to(to_real(1), exponent));
}

// The first of the rows whose entry in that column is largest. A NaN is that.
INLINE int pivot_row(CONTEXT int first, int step) {
  int best = step;
  uint2 largest = NO_BITS;
  UNROLL_BY_4 for (int row = step; row < arg_size; ++row) {
    uint2 size = words_from_real(fabs(MATRIX_AT(row, step)));
    if (words_below(largest, size)) best = row;
    if (words_below(largest, size)) largest = size;
  }
  return best;
}

INLINE void eliminate_in_row(CONTEXT int first, int own, int step, Scaled pivot) {
  Real lead = MATRIX_AT(own, step);
  Real factor = exactly(divided(lead, value_of(pivot)));
  bool is_plain = BOTH(is_within_powers(factor, 30), is_within_powers(lead, 90));
  UNROLL_BY_4 for (int column = step + 1; column < arg_size; ++column) {
    Real entry = MATRIX_AT(own, column);
    Real above = MATRIX_AT(step, column);
    Real plain = exactly(entry - exactly(factor * above));
    MATRIX_AT(own, column) = BOTH(is_plain, BOTH(isfinite(plain), fabs(plain) > OVER_LIFT)) ? plain : entry_after_step(entry, lead, pivot, above);
  }
}

INLINE void work(CONTEXT int group, int item) {
  int own = modulo_constant(item, TEAM);
  int first = item - own;
  int matrix = group * (GROUP_SIZE / TEAM) + divide_by_constant(item, TEAM);
  bool has_row = own < arg_size;
  UNROLL_BY_4 for (int row = 0; has_row && row < arg_size; ++row)
    MATRIX_AT(row, own) = REAL_AT(matrices, REAL, (min(matrix, arg_matrices - 1) * arg_size + row) * arg_size + own);
  Scaled determinant = scaled_of(to_real(1));
  for (int step = 0; step < arg_size; ++step) {
    SYNCHRONIZE();
    int chosen = pivot_row(PASS first, step);
    SYNCHRONIZE();
    if (has_row) {
      Real moved = MATRIX_AT(chosen, own);
      MATRIX_AT(chosen, own) = MATRIX_AT(step, own);
      MATRIX_AT(step, own) = moved;
    }
    SYNCHRONIZE();
    Scaled pivot = scaled_of(MATRIX_AT(step, step));
    determinant = with_pivot(determinant, pivot, chosen != step);
    if (has_row && own > step) eliminate_in_row(PASS first, own, step, pivot);
  }
  if (own == 0 && matrix < arg_matrices) SET_ELEMENT(result, RESULT_TYPE, matrix, element_of(value_of(determinant), RESULT_TYPE));
}

// For tensorop 0.3
