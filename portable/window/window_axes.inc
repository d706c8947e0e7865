// What the sliding-window kernels share. Per-axis arguments are indexed by Z, Y and X.
//
// From the host:
//   arg_input(axis), arg_output(axis)  extents
//   arg_taps(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)
//                                   the window, and the padding before it
//   TAPS_X, STRIDE_X, DILATION_X, TAPS_Y, STRIDE_Y, DILATION_Y  the same, compiled in; not for window_general
//   arg_count_from(axis), arg_count_to(axis)  the positions that count towards a mean's divisor
//   WHOLE_WINDOWS                   1 if no divisor is cut short

#define Z 0
#define Y 1
#define X 2

// How many taps of a window that begins at `start` lie from `from` up to `to`, and the first of them.
INLINE int first_tap(int start, int dilation, int from) {
  return divide_by_constant(max(from - start, 0) + dilation - 1, dilation);
}

INLINE int count_taps(int start, int taps, int dilation, int from, int to) {
  return min(taps, first_tap(start, dilation, to)) - first_tap(start, dilation, from);
}

// A mean's divisor along one axis.
INLINE int divisor_along(CONTEXT int axis, int start, int taps, int dilation) {
  return ON(WHOLE_WINDOWS) ? taps : count_taps(start, taps, dilation, arg_count_from(axis), arg_count_to(axis));
}

// For tensorop 0.3
