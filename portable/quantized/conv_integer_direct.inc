// A convolution of bytes whose groups have too few filters to fill a tile, as a depthwise one. A work item gives
// four neighbouring pixels of one channel.
//
// From the host:
//   A_TYPE                   of the weights
//   arg_k, arg_a_matrices    terms in a sum; groups
//   arg_row_fours, arg_rows  work items in a plane, and filters in a group

#include "elements.inc"
#include "integer_epilogue.inc"
#include "integer_patches.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  int line = over_row_fours(index);
  int column = 4 * (index - line * arg_row_fours);
  int matrix = over_rows(line);
  if (matrix >= arg_matrices) return;
  int row = line - matrix * arg_m;
  int start = (line - over_a_matrices(matrix) * arg_a_matrices * arg_m) * arg_k;
  uint weight_zero = a_zero_at(PASS matrix, row);
  uint image_zero = b_zero_at(PASS matrix, 0);
  uint sums[4];
  UNROLL for (int i = 0; i < 4; ++i) sums[i] = 0u;
  for (int k = 0; k < arg_k; ++k) {
    uint weight = extended_byte(ELEMENT(a, A_TYPE, start + k).x, A_TYPE) - weight_zero;
    UNROLL for (int i = 0; i < 4; ++i) {
      uint bits = patch_byte(PASS matrix, k, min(column + i, arg_n - 1), image_zero & 255u);
      sums[i] += weight * (extended_byte(bits, B_TYPE) - image_zero);
    }
  }
  store_four(PASS 0, matrix, row, column, make_uint4(sums[0], sums[1], sums[2], sums[3]));
}

// For tensorop 0.3
