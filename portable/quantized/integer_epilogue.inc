// The epilogue of the integer products: output = round(alpha * (sum + bias) * a_scale * b_scale / y_scale) + y_zero,
// saturated, or as much of that as there are operands for. Sums are exact in 32 bits, and wrap.
//
// A zero point or a scale is a table. Matrix m takes its part m % matrices, in which each row of A or column of B
// has an element, unless one stands for all.
//
// From the host:
//   Y_TYPE                          of the output, which is stored four elements at a time, or one
//   A_ZERO_TYPE, B_ZERO_TYPE, A_SCALE_TYPE, B_SCALE_TYPE, BIAS_TYPE, Y_SCALE_TYPE, Y_ZERO_TYPE
//                                   each defined if there is that operand
//   ALONG_ROWS(table), ALONG_COLUMNS(table)  1 if it varies along those, by the numbers below
//   arg_table_matrices(table)       its parts
//   arg_matrices, arg_m, arg_n      the output is that many matrices of M x N

#include "epilogue.inc"
#include "linked_output.inc"

#define A_ZERO 0
#define B_ZERO 1
#define A_SCALE 2
#define B_SCALE 3
#define BIAS 4

#define ALL_FOUR(x) make_uint4(x, x, x, x)

INLINE int table_index(CONTEXT int table, int matrix, int row, int column) {
  int part = matrix - over_table_matrices(table, matrix) * arg_table_matrices(table);
  if (ALONG_ROWS(table) != 0) part = part * arg_m + min(row, arg_m - 1);
  return ALONG_COLUMNS(table) != 0 ? part * arg_n + min(column, arg_n - 1) : part;
}

// A byte as a word, with its sign.
INLINE uint extended_byte(uint bits, int type) {
  return IS_SIGNED(type) ? (bits ^ 128u) - 128u : bits;
}

INLINE uint a_zero_at(CONTEXT int matrix, int row) {
#ifdef A_ZERO_TYPE
  int index = table_index(PASS A_ZERO, matrix, row, 0);
  return extended_byte(ELEMENT(a_zero, A_ZERO_TYPE, index).x, A_ZERO_TYPE);
#else
  return 0u;
#endif
}

INLINE uint b_zero_at(CONTEXT int matrix, int column) {
#ifdef B_ZERO_TYPE
  int index = table_index(PASS B_ZERO, matrix, 0, column);
  return extended_byte(ELEMENT(b_zero, B_ZERO_TYPE, index).x, B_ZERO_TYPE);
#else
  return 0u;
#endif
}

// From the sum of the products of the stored bytes, and the sums of each factor's, over `terms` terms.
INLINE uint4 less_zero_points(CONTEXT int matrix, int row, int column, uint4 sums, uint a_sum, uint4 b_sums, int terms) {
  uint4 b_zeros = make_uint4(b_zero_at(PASS matrix, column), b_zero_at(PASS matrix, column + 1),
                             b_zero_at(PASS matrix, column + 2), b_zero_at(PASS matrix, column + 3));
  return sums - a_sum * b_zeros - a_zero_at(PASS matrix, row) * (b_sums - to_uint(terms) * b_zeros);
}

// The bias is in the sum already.
INLINE float scaled_sum(CONTEXT uint sum, float scale) {
  return finished_sum(PASS_ARGUMENTS to_float(to_int(sum)), scale, false, 0.0f);
}

INLINE uint2 finished(CONTEXT int matrix, int row, int column, uint sum) {
#ifdef BIAS_TYPE
  sum += bias[table_index(PASS BIAS, matrix, row, column)];
#endif
#ifdef A_SCALE_TYPE
  int of_a = table_index(PASS A_SCALE, matrix, row, column);
  int of_b = table_index(PASS B_SCALE, matrix, row, column);
  float scale = exactly(REAL_AT(a_scale, A_SCALE_TYPE, of_a) * REAL_AT(b_scale, B_SCALE_TYPE, of_b));
  scale = exactly(scale * ALPHA);
#ifdef Y_SCALE_TYPE
  float value = exactly(scaled_sum(PASS sum, divided_f32(scale, REAL_AT(y_scale, Y_SCALE_TYPE, 0))));
  if (is_nan(value)) return NO_BITS;
  return element_of(rint(clamp(value, -999.0f, 999.0f)) + REAL_AT(y_zero, Y_ZERO_TYPE, 0), Y_TYPE);
#else
  return element_of(scaled_sum(PASS sum, scale), Y_TYPE);
#endif
#else
  return make_uint2(sum, 0u);
#endif
}

// Four neighbouring columns, as far as they lie within the output. Each split of K has an output of its own.
INLINE void store_four(CONTEXT int split, int matrix, int row, int column, uint4 sums) {
  if (matrix >= arg_matrices || row >= arg_m || column >= arg_n) return;
  int index = ((split * arg_matrices + matrix) * arg_m + row) * arg_n + column;
  uint4 chunk = NO_CHUNK;
  UNROLL for (int i = 0; i < 4; ++i) {
    uint2 bits = finished(PASS matrix, row, column + i, word_of(sums, i));
    if (OUTPUT_LANES == 4) chunk = with_lane(chunk, i, Y_TYPE, bits);
    if (OUTPUT_LANES == 1 && column + i < arg_n) store_chunk(PASS index + i, as_chunk(bits));
  }
  if (OUTPUT_LANES == 4) store_chunk(PASS index >> 2, chunk);
}

// For tensorop 0.3
