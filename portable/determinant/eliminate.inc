// One step of Gaussian elimination with partial pivoting, which leaves each matrix a row and a column smaller.
//
// From the host:
//   PIVOTS_TYPE             defined if a buffer has each pivot's row, so that a work item need not search
//   LAST                    1 if the result is the determinants
//   arg_next_size, arg_next_pitch  of the result's matrices

#include "elimination.inc"
#include "pivot.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int matrix = over_next_pitch(index);
  int place = index - matrix * arg_next_pitch;
#ifdef PIVOTS_TYPE
  int chosen = INDEX_AT(pivots, PIVOTS_TYPE, matrix);
#else
  int chosen = pivot_row(PASS matrix);
#endif
  Scaled pivot = scaled_of(entry_at(PASS matrix, chosen, 0));
  int entries = (arg_size - 1) * (arg_size - 1);
  if (LAST == 0 && place < entries) {
    int row = over_next_size(place) + 1;
    int column = place - (row - 1) * arg_next_size + 1;
    if (row == chosen) row = 0;
    return words_from_real(entry_after_step(entry_at(PASS matrix, row, column), entry_at(PASS matrix, row, 0), pivot,
                                            entry_at(PASS matrix, chosen, column)));
  }
  bool first = arg_pitch == arg_size * arg_size;
  Scaled all;
  all.fraction = first ? to_real(1) : entry_at(PASS matrix, arg_size, 0);
  all.exponent = first ? 0 : to_int(entry_at(PASS matrix, arg_size, 1));
  all = with_pivot(all, pivot, chosen != 0);
  if (LAST != 0) return element_of(value_of(all), RESULT_TYPE);
  return words_from_real(place == entries ? all.fraction : to_real(all.exponent));
}

#include "generate.inc"

// For tensorop 0.3
