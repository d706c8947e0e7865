// The buffers between the steps of an elimination. Each matrix is what is left of it, `size` rows and columns, and
// then the product of its pivots so far: a fraction and an exponent, which cannot overflow.
//
// From the host:
//   REST_TYPE  of those buffers
//   arg_size   rows that are left
//   arg_pitch  Reals from one matrix to the next; size * size where there is no product yet

INLINE Real entry_at(CONTEXT int matrix, int row, int column) {
  return REAL_AT(rest, REST_TYPE, matrix * arg_pitch + row * arg_size + column);
}

// The first of the rows whose first entry is largest. A NaN is that.
INLINE int pivot_row(CONTEXT int matrix) {
  int best = 0;
  uint2 largest = NO_BITS;
  for (int row = 0; row < arg_size; ++row) {
    uint2 key = sort_key(words_from_real(fabs(entry_at(PASS matrix, row, 0))), REAL);
    if (words_below(largest, key)) best = row;
    if (words_below(largest, key)) largest = key;
  }
  return best;
}

// For tensorop 0.3
