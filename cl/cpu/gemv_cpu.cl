// GEMV on a processor. A work item multiplies one split of a row of A by a strip of B's columns, and reads B
// along its memory, a few lines at a time.
//
// From the host:
//   FACTOR_TYPE                     that of A and B
//   K_MAJOR                         1 if B's neighbours lie along K, as A's then do; 0 if along N
//   STRIP, arg_strip                the most columns in a strip, and this launch's
//   arg_tasks, arg_row_tasks        strips in one split, and in one row of the output
//   arg_mn_stride(operand), arg_k_stride(operand)
//                                   elements to the next row of A or column of B, and to the next k

#include "gemm_epilogue.inc"
// What follows builds on that.
#include "line_epilogue.cl"
#include "subnormal_factors.inc"
#include "vectors.cl"

#define LINES 8
// Careful products are taken one at a time.
#if defined(CAREFUL_PRODUCTS)
#define IN_VECTORS(count) 0
#else
#define IN_VECTORS(count) ((count) & -LANES)
#endif

INLINE Real lane_sum(Vector vector) {
  Real lanes[LANES];
  WIDE(vstore)(vector, 0, lanes);
  UNROLL for (int apart = LANES / 2; apart > 0; apart /= 2) {
    UNROLL for (int i = 0; i < apart; ++i) lanes[i] += lanes[i + apart];
  }
  return lanes[0];
}

#if K_MAJOR
INLINE void multiply_strip(CONTEXT Real* totals, int a, int b, int columns, int length) {
  NO_UNROLL for (int x = 0; x < columns; x += LINES) {
    // Columns beyond the last repeat it.
    int starts[LINES];
    Vector sums[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) starts[i] = b + min(x + i, columns - 1) * arg_mn_stride(B);
    UNROLL for (int i = 0; i < LINES; ++i) sums[i] = 0;
    NO_UNROLL for (int k = 0; k < IN_VECTORS(length); k += LANES) {
      const Vector factors = reals_at(a_matrix, FACTOR_TYPE, a + k);
      UNROLL for (int i = 0; i < LINES; ++i) sums[i] +=
          factors * reals_at(b_matrix, FACTOR_TYPE, starts[i] + k);
    }
    UNROLL for (int i = 0; i < LINES; ++i) totals[x + i] = lane_sum(sums[i]);
    NO_UNROLL for (int k = IN_VECTORS(length); k < length; ++k) {
      const Real factor = real_at(a_matrix, FACTOR_TYPE, a + k);
      UNROLL for (int i = 0; i < LINES; ++i) totals[x + i] =
          multiply_add_if(true, factor, real_at(b_matrix, FACTOR_TYPE, starts[i] + k), totals[x + i]);
    }
  }
}
#else
INLINE void multiply_strip(CONTEXT Real* totals, int a, int b, int columns, int length) {
  for (int x = 0; x < columns; ++x) totals[x] = 0;
  NO_UNROLL for (int k = 0; k < length; k += LINES) {
    const int lines = min(LINES, length - k);
    const int first = b + k * arg_k_stride(B);
    const int in_vectors = lines == LINES ? IN_VECTORS(columns) : 0;
    Real factors[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) factors[i] =
        real_at(a_matrix, FACTOR_TYPE, a + (k + min(i, lines - 1)) * arg_k_stride(A));
    NO_UNROLL for (int x = 0; x < in_vectors; x += LANES) {
      Vector sum = 0;
      UNROLL for (int i = 0; i < LINES; ++i) sum +=
          factors[i] * reals_at(b_matrix, FACTOR_TYPE, first + i * arg_k_stride(B) + x);
      *(Vector*)(totals + x) += sum;
    }
    NO_UNROLL for (int i = 0; i < lines; ++i) {
      for (int x = in_vectors; x < columns; ++x)
        totals[x] = multiply_add_if(
            true, factors[i], real_at(b_matrix, FACTOR_TYPE, first + i * arg_k_stride(B) + x), totals[x]);
    }
  }
}
#endif

KERNEL gemv_cpu(KERNEL_PARAMETERS) {
  const int split = over_tasks(global_id());
  const int task = global_id() - split * arg_tasks;
  const int batch_row = over_row_tasks(task);
  const int column = (task - batch_row * arg_row_tasks) * arg_strip;
  const int columns = min(arg_strip, arg_n - column);
  const int matrix = over_m(batch_row);
  const int row = batch_row - matrix * arg_m;
  const int4 starts = batch_starts(PASS matrix);
  const int k = split * arg_split_length;
  Real totals[STRIP] __attribute__((aligned(sizeof(Vector))));
  multiply_strip(PASS totals, starts.x + row * arg_mn_stride(A) + k * arg_k_stride(A),
                 starts.y + column * arg_mn_stride(B) + k * arg_k_stride(B), columns,
                 min(arg_split_length, arg_k - k));
  store_sums_line(PASS split * arg_outputs + starts.z + row * arg_row_stride + column, columns, totals, 1,
                  split, addend_place(PASS starts, row, column));
}

// For tensorop 0.3
