// Multiplies THREAD_M rows of A by a panel of B that is THREAD_N wide, in a processor's vector registers. The
// file that includes this one has vectors.cl, and defines FACTOR_TYPE.

#include "subnormal_factors.inc"

#define THREAD_VECTORS (THREAD_N / LANES)

// Part of a private array: where it begins, and the Reals to its next row and to its next column.
RECORD(Panel) {
  Real* start;
  int row_pitch;
  int column_pitch;
};

// Always false where the device keeps subnormals.
INLINE bool holds_subnormal(const Real* panel, int rows, int columns, int pitch) {
  uint watch = NEW_WATCH;
#if defined(CAREFUL_PRODUCTS)
  NO_UNROLL for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < columns; ++i) watch = watched(watch, panel[row * pitch + i]);
  }
#endif
  return saw_subnormal(watch);
}

// The product has a sum of its own, which keeps long sums accurate. Unless it is the `first`, it is then
// added to the totals. It takes the first `vectors` of B's rows, which must be a constant.
INLINE void multiply_panels(Real* totals, int totals_pitch, Panel a, const Real* b, int length, int vectors,
                            bool first, bool careful) {
#if defined(CAREFUL_PRODUCTS)
  if (careful) {
    NO_UNROLL for (int i = 0; i < THREAD_M * THREAD_N; ++i) {
      const int row = i / THREAD_N;
      Real sum = 0;
      NO_UNROLL for (int k = 0; k < length; ++k) {
        sum = plus_product(sum, a.start[row * a.row_pitch + k * a.column_pitch],
                           b[k * THREAD_N + i % THREAD_N]);
      }
      Real* to = totals + row * totals_pitch + i % THREAD_N;
      *to = first ? sum : *to + sum;
    }
    return;
  }
#endif
  Vector sums[THREAD_M][THREAD_VECTORS];
  UNROLL for (int i = 0; i < THREAD_M * THREAD_VECTORS; ++i) sums[i % THREAD_M][i / THREAD_M] = 0;
  NO_UNROLL for (int k = 0; k < length; ++k, a.start += a.column_pitch, b += THREAD_N) {
    UNROLL for (int row = 0; row < THREAD_M; ++row) {
      UNROLL for (int i = 0; i < THREAD_VECTORS; ++i) {
        if (i < vectors) sums[row][i] += a.start[row * a.row_pitch] * ((const Vector*)b)[i];
      }
    }
  }
  UNROLL for (int row = 0; row < THREAD_M; ++row) {
    Vector* to = (Vector*)(totals + row * totals_pitch);
    UNROLL for (int i = 0; i < THREAD_VECTORS; ++i) {
      if (i < vectors) to[i] = first ? sums[row][i] : to[i] + sums[row][i];
    }
  }
}

// For tensorop 0.3
