// A GEMM for processors. A work item is a group of its own, and computes a whole tile of the output. For each
// K tile it packs B into panels that stay in the L2 cache, and A one panel at a time into L1. A microkernel
// multiplies two panels into a thread tile of vector registers.
//
//                      B: panels of TILE_K x THREAD_N
//                      +---+---+---+---+
//                      |   | b |   |   |
//    A: panels of      +---+---+---+---+
//    THREAD_M x TILE_K
//          +-------+   +---+---+---+---+
//          |   a   |   |   | # |   |   |   # the thread tile: a times b
//          +-------+   +---+---+---+---+
//          |       |   |   |   |   |   |
//          +-------+   +---+---+---+---+
//
// From the host:
//   FACTOR_TYPE                     that of A and B
//   TILE_M, TILE_N                  the largest tile
//   arg_tile_m, arg_tile_n          this launch's tile; multiples of the thread tile
//   arg_m_tiles, arg_n_tiles        tiles along M and N
//   arg_column_stride               elements from one output column to the next
//   COLUMN_MAJOR                    1 if the output's rows are neighbours, and not its columns
//   LONG_K, arg_run_length          1 if K is summed in runs of this length, which are then added up

#include "gemm_cpu_packing.cl"
// What follows builds on that.
#include "line_epilogue.cl"
#include "microkernel.cl"

#define TOTALS_PITCH (TILE_N + LANES)

// The epilogue, in the order of the output's memory.
INLINE void store_tile(CONTEXT const Real* totals, int4 starts, int first_row, int rows, int first_column,
                       int columns) {
#if COLUMN_MAJOR
  NO_UNROLL for (int x = 0; x < columns; ++x) {
    store_sums_line(PASS starts.z + (first_column + x) * arg_column_stride + first_row, rows, totals + x,
                    TOTALS_PITCH, 0, addend_place(PASS starts, first_row, first_column + x));
  }
#else
  for (int begin = 0, end; begin < columns; begin = end) {
    const int image = IMAGES ? over_image_columns(first_column + begin) : 0;
    const int start = starts.z + first_column + image * (arg_image_stride - arg_image_columns);
    end = IMAGES ? min(columns, (image + 1) * arg_image_columns - first_column) : columns;
    NO_UNROLL for (int y = 0; y < rows; ++y) {
      store_sums_line(PASS start + (first_row + y) * arg_row_stride + begin, end - begin,
                      totals + y * TOTALS_PITCH + begin, 1, 0,
                      addend_place(PASS starts, first_row + y, first_column + begin));
    }
  }
#endif
}

KERNEL gemm_cpu(KERNEL_PARAMETERS) {
  const int strip = over_m_tiles((int)get_group_id(0));
  const int matrix = over_n_tiles(strip);
  const int first_row = (get_group_id(0) - strip * arg_m_tiles) * arg_tile_m;
  const int first_column = (strip - matrix * arg_n_tiles) * arg_tile_n;
  const int rows = min(arg_tile_m, arg_m - first_row);
  const int columns = min(arg_tile_n, arg_n - first_column);
  const int4 starts = batch_starts(PASS matrix);

  Real a_panel[THREAD_M * A_PITCH] __attribute__((aligned(sizeof(Vector))));
  Real b_panels[TILE_K * TILE_N] __attribute__((aligned(sizeof(Vector))));
  Real totals[TILE_M * TOTALS_PITCH] __attribute__((aligned(sizeof(Vector))));
#if LONG_K
  Real all_runs[TILE_M * TOTALS_PITCH];
#endif
  // The GEMM main loop. An empty K goes round once, for the zeros.
  NO_UNROLL for (int k = 0; k == 0 || k < arg_k; k += TILE_K) {
    const int length = min(TILE_K, arg_k - k);
    const int in_run = LONG_K ? k % arg_run_length : k;
    bool b_needs_care[TILE_N / THREAD_N];
    const int packed = pack_plain_b(b_panels, b_matrix, starts.y + first_column, columns, k, length, args);
    NO_UNROLL for (int x = 0; x < columns; x += THREAD_N) {
      if (x >= packed) pack_b(b_panels + x * TILE_K, b_matrix, starts.y, first_column + x, k, length, args);
      b_needs_care[x / THREAD_N] = holds_subnormal(b_panels + x * TILE_K, 1, length * THREAD_N, 0);
    }
    NO_UNROLL for (int y = 0; y < rows; y += THREAD_M) {
      pack_a(a_panel, a_matrix, starts.x, first_row + y, k, length, args);
      const bool a_needs_care = holds_subnormal(a_panel, THREAD_M, length, A_PITCH);
      NO_UNROLL for (int x = 0; x < columns; x += THREAD_N) {
        Real* to = totals + y * TOTALS_PITCH + x;
        const Panel a = {a_panel, A_PITCH, 1};
        const bool careful = a_needs_care || b_needs_care[x / THREAD_N];
        if (columns - x > LANES) {
          multiply_panels(to, TOTALS_PITCH, a, b_panels + x * TILE_K, length, THREAD_VECTORS, k == 0,
                          careful);
        } else {
          multiply_panels(to, TOTALS_PITCH, a, b_panels + x * TILE_K, length, 1, k == 0, careful);
        }
      }
    }
#if LONG_K
    if (in_run + TILE_K < arg_run_length && k + length < arg_k) continue;
    // What an addition loses starts the next run. After the last, the totals are those of all.
    for (int y = 0; y < rows; ++y) {
      for (int i = y * TOTALS_PITCH; i < y * TOTALS_PITCH + columns; ++i) {
        const Real before = k < arg_run_length ? 0 : all_runs[i];
        all_runs[i] = before + totals[i];
        totals[i] = k + length < arg_k ? error_of_sum(before, totals[i]) : all_runs[i];
      }
    }
#endif
  }
  store_tile(PASS totals, starts, first_row, rows, first_column, columns);
}

// For tensorop 0.3
