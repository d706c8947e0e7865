// Adds up what the blocks of [planes, taps, windows] put on one pixel. Along each axis it tries either every
// tap, or every window that is near enough, whichever are fewer.
//
// From the host:
//   COLUMNS_TYPE, RANK                 their type; the number of spatial axes
//   arg_image(axis), arg_block(axis), arg_windows(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)
//   arg_tries(axis), arg_all_tries     how many it tries along an axis, and in all
//   arg_all_windows                    the windows in a plane

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int padded[RANK];
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = over_image(axis, index);
    padded[axis] = index - outer * arg_image(axis) + arg_pad(axis);
    index = outer;
  }
  Real sum = 0.0f;
  uint2 whole_sum = NO_BITS;
  for (int attempt = 0; attempt < arg_all_tries; ++attempt) {
    int rest = attempt;
    int row = index;
    int column = 0;
    bool lands = true;
    UNROLL for (int axis = 0; axis < RANK; ++axis) {
      int others = over_tries(axis, rest);
      int tap = rest - others * arg_tries(axis);
      rest = others;
      int window = min(over_stride(axis, padded[axis]), arg_windows(axis) - 1) - tap;
      if (arg_tries(axis) == arg_block(axis)) {
        window = over_stride(axis, max(padded[axis] - tap * arg_dilation(axis), 0));
      } else {
        tap = over_dilation(axis, padded[axis] - max(window, 0) * arg_stride(axis));
      }
      lands = lands && within(window, arg_windows(axis)) && tap < arg_block(axis) &&
              window * arg_stride(axis) + tap * arg_dilation(axis) == padded[axis];
      row = row * arg_block(axis) + (lands ? tap : 0);
      column = column * arg_windows(axis) + (lands ? window : 0);
    }
    if (!lands) continue;
    int at = row * arg_all_windows + column;
    uint2 term = ELEMENT(columns, COLUMNS_TYPE, at);
    if (IS_FLOAT(COLUMNS_TYPE)) sum += real_of(term, COLUMNS_TYPE);
    whole_sum = COLUMNS_TYPE == BOOLEAN ? whole_sum | term : add_words(whole_sum, term);
  }
  return IS_FLOAT(COLUMNS_TYPE) ? element_of(sum, RESULT_TYPE) : wrapped(whole_sum, RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
