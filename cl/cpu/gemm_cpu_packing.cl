// The loader of gemm_cpu. It packs A and B, at any strides and alignment, into private panels of Reals.
//
// A convolution is an implicit GEMM whose A is the weights as ONNX stores them, so K runs over the channels
// and, within each, the taps. B is the im2col matrix of the images, in either layout; only a panel of it is
// ever stored. A plain matrix is the case of no spatial axes and one tap.
//
// From the host:
//   TILE_K, THREAD_M, THREAD_N      the most K in a panel; the rows of A's panel, and the columns of B's
//   K_MAJOR(operand)                1 if its channels, or neighbours along K, are neighbours in memory
//   arg_mn_stride(operand)          elements to the next row of A, or to the next column or pixel of B
//   arg_k_stride(operand)           elements to the next k, or to the next channel
//   arg_b_elements                  the size of B's buffer
//   arg_all_taps                    taps in a window
//   TRANSPOSED                      1 if a patch is the inputs that spread to an output pixel
//   AXES                            spatial axes; what follows is defined only if there are some
//   arg_input_stride                elements from one image to the next
//   arg_input(axis), arg_output(axis)  the images' extents
//   arg_taps(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)  the window

#include "gemm_epilogue.inc"
#include "vectors.cl"

// A vector more in a row keeps the rows of A's panel off each other's cache sets.
#define A_PITCH (TILE_K + LANES)

#define load_real(source, index) real_at(source, FACTOR_TYPE, index)
#define load_reals(source, first) reals_at(source, FACTOR_TYPE, first)

// Each lane as it is where `keep` is -1, and 0 elsewhere.
INLINE Vector masked(Vector values, WIDE(int) keep) {
#ifdef FLOAT64
  return select((Vector)(0), values, WIDE(convert_long)(keep));
#else
  return select((Vector)(0), values, keep);
#endif
}

// Fills panel[THREAD_M][A_PITCH]. Rows beyond M repeat the last, and their sums are never stored.
INLINE void pack_a(Real* panel, global const void* a, int start, int first_row, int k, int length,
                   Arguments args) {
  NO_UNROLL for (int row = 0; row < THREAD_M; ++row) {
    const int row_start = start + min(first_row + row, arg_m - 1) * arg_mn_stride(A);
    Real* to = panel + row * A_PITCH;
    int i = 0;
    for (; K_MAJOR(A) && i + LANES <= length; i += LANES)
      *(Vector*)(to + i) = load_reals(a, row_start + k + i);
    NO_UNROLL for (; i < length; ++i) {
      const int channel = TRANSPOSED ? over_all_taps(k + i) : k + i;
      const int tap = TRANSPOSED ? k + i - channel * arg_all_taps : 0;
      to[i] = load_real(a, row_start + channel * arg_k_stride(A) + tap);
    }
  }
}

// LANES neighbouring columns of B: where each one's image begins, and its patch's corner in that.
typedef struct {
  int start[LANES];
  int corner[AXES + 1][LANES];
} Columns;

// Columns beyond N repeat the last.
INLINE void find_columns(Columns* columns, int start, int first_column, Arguments args) {
  for (int lane = 0; lane < LANES; ++lane) {
    int column = min(first_column + lane, arg_n - 1);
#if AXES
    UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
      const int outer = over_output(axis, column);
      const int place = column - outer * arg_output(axis);
      columns->corner[axis][lane] =
          TRANSPOSED ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      column = outer;
    }
    columns->start[lane] = start + column * arg_input_stride;
#else
    columns->start[lane] = start + column * arg_mn_stride(B);
#endif
  }
}

// Finds a column's element for a tap, in channel 0. False means padding, and an index of no use.
INLINE bool find_tap(const Columns* columns, int lane, int tap, uint* index, Arguments args) {
  bool inside = true;
  *index = columns->start[lane];
#if AXES
  uint stride = arg_mn_stride(B);
  UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_taps(axis, tap);
    const int shift = (tap - outer * arg_taps(axis)) * arg_dilation(axis);
    const int spread = columns->corner[axis][lane] - shift;
    const int place = TRANSPOSED ? over_stride(axis, max(spread, 0)) : columns->corner[axis][lane] + shift;
    inside &= within(place, arg_input(axis)) & (!TRANSPOSED || place * arg_stride(axis) == spread);
    *index += place * stride;
    stride *= arg_input(axis);
    tap = outer;
  }
#endif
  return inside;
}

// Packs one tap of `channels` channels, from `first_channel` on, into every arg_all_taps-th row of a panel.
INLINE void pack_tap(Real* to, global const void* b, const Columns* columns, int used_lanes, int tap,
                     int first_channel, int channels, Arguments args) {
  const int step = arg_k_stride(B);
  const size_t pitch = AXES ? (size_t)arg_all_taps * THREAD_N : THREAD_N;
  int indices[LANES];
  int keep[LANES];
  // The lanes that count are one run of memory if they all agree on where lane 0 would be.
  int lowest = INT_MAX;
  int highest = INT_MIN;
  for (int lane = 0; lane < LANES; ++lane) {
    uint index;
    const bool inside = find_tap(columns, lane, tap, &index, args) & (lane < used_lanes);
    keep[lane] = inside ? -1 : 0;
    indices[lane] = (inside ? index : 0) + first_channel * step;
    lowest = min(lowest, inside ? indices[lane] - lane : INT_MAX);
    highest = max(highest, inside ? indices[lane] - lane : INT_MIN);
  }
  const WIDE(int) mask = WIDE(vload)(0, keep);
  if (lowest > highest) {
    NO_UNROLL for (int i = 0; i < channels; ++i) * (Vector*)(to + i * pitch) = 0;
  } else if (lowest == highest && lowest >= 0 && lowest + (channels - 1) * step <= arg_b_elements - LANES) {
    NO_UNROLL for (int i = 0; i < channels; ++i) {
      *(Vector*)(to + i * pitch) = masked(load_reals(b, lowest + i * step), mask);
    }
  } else if (K_MAJOR(B)) {
    NO_UNROLL for (int lane = 0; lane < LANES; ++lane) {
      for (int i = 0; i < channels; ++i)
        to[i * pitch + lane] = keep[lane] ? load_real(b, indices[lane] + i) : 0;
    }
  } else {
    NO_UNROLL for (int i = 0; i < channels; ++i) {
      Real values[LANES];
      UNROLL for (int lane = 0; lane < LANES; ++lane) values[lane] = load_real(b, indices[lane] + i * step);
      *(Vector*)(to + i * pitch) = masked(WIDE(vload)(0, values), mask);
    }
  }
}

// Fills the whole panels of a matrix whose rows are contiguous, along its memory. Returns their columns.
INLINE int pack_plain_b(Real* panels, global const void* b, int start, int columns, int k, int length,
                        Arguments args) {
  if (AXES > 0 || K_MAJOR(B) || arg_mn_stride(B) != 1) return 0;
  const int whole = columns / THREAD_N * THREAD_N;
  NO_UNROLL for (int i = 0; i < length; ++i) {
    NO_UNROLL for (int x = 0; x < whole; x += THREAD_N) {
      UNROLL for (int lane = 0; lane < THREAD_N; lane += LANES) *
          (Vector*)(panels + x * TILE_K + i * THREAD_N + lane) =
          load_reals(b, start + (k + i) * arg_k_stride(B) + x + lane);
    }
  }
  return whole;
}

// Fills panel[length][THREAD_N], with zeros for padding and beyond N.
INLINE void pack_b(Real* panel, global const void* b, int start, int first_column, int k, int length,
                   Arguments args) {
  NO_UNROLL for (int column = 0; column < THREAD_N; column += LANES) {
    Columns columns;
    find_columns(&columns, start, first_column + column, args);
    NO_UNROLL for (int i = 0; i < min(arg_all_taps, length); ++i) {
      const int channel = over_all_taps(k + i);
      pack_tap(panel + i * THREAD_N + column, b, &columns, arg_n - first_column - column,
               k + i - channel * arg_all_taps, channel, over_all_taps(length - i - 1) + 1, args);
    }
  }
}

// For tensorop 0.3
