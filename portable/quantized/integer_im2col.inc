// Stores the im2col matrices of a convolution's bytes, in rows of whole chunks. A work item gives one word.
//
// From the host:
//   B_ZERO_TYPE             defined if there is a zero point
//   arg_words, arg_row_words, arg_k, arg_n  words in all and in a row; a matrix's rows, and its columns

#include "elements.inc"
#include "integer_patches.inc"

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_words) return;
#ifdef B_ZERO_TYPE
  uint padding = ELEMENT(b_zero, B_ZERO_TYPE, 0).x;
#else
  uint padding = 0u;
#endif
  int line = over_row_words(index);
  int matrix = over_k(line);
  uint word = 0u;
  UNROLL for (int i = 0; i < 4; ++i) {
    int pixel = min(4 * (index - line * arg_row_words) + i, arg_n - 1);
    word |= patch_byte(PASS matrix, line - matrix * arg_k, pixel, padding) << (8 * i);
  }
  y[index] = word;
}

// For tensorop 0.3
