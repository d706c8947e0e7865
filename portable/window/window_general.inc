// Any pool. A work item computes one output, from those of its window's taps that lie in the input. A large
// window takes several launches, so that no item runs for long.
//
// From the host:
//   TAPS_A_LAUNCH, arg_first_tap  the most taps that a launch takes, and this one's first
//   CARRY                         1 if totals pass from launch to launch, in `carried`
//   COLUMN_MAJOR                  1 to reverse the spatial axes in indices
//   arg_items, arg_channels       outputs in all; the innermost extent

#include "input.inc"
#include "output.inc"
#include "reducer.inc"
#include "window_axes.inc"
#include "window_fallback.inc"

INLINE int reorder(CONTEXT int position, int plane, int channel) {
  if (!ON(COLUMN_MAJOR)) return position;
  int pixel = over_channels(position);
  int row = over_input(X, pixel);
  int slice = over_input(Y, row);
  int reversed_row =
      (plane * arg_input(X) + pixel - row * arg_input(X)) * arg_input(Y) + row - slice * arg_input(Y);
  return (reversed_row * arg_input(Z) + slice - plane * arg_input(Z)) * arg_channels + channel;
}

INLINE void work(CONTEXT int group, int item) {
  int index = global_id();
  if (index >= arg_items) return;
  int plane = over_channels(index);
  int channel = index - plane * arg_channels;
  int corner[3];
  int starts[3];
  int counts[3];
  int divisor = 1;
  UNROLL for (int axis = X; axis >= Z; --axis) {
    int outer = over_output(axis, plane);
    int start = (plane - outer * arg_output(axis)) * arg_stride(axis) - arg_pad(axis);
    plane = outer;
    corner[axis] = start;
    starts[axis] = start + first_tap(start, arg_dilation(axis), 0) * arg_dilation(axis);
    counts[axis] = count_taps(start, arg_taps(axis), arg_dilation(axis), 0, arg_input(axis));
    divisor *= divisor_along(PASS axis, start, arg_taps(axis), arg_dilation(axis));
  }

  int x = arg_first_tap % counts[X];
  int y = arg_first_tap / counts[X] % counts[Y];
  int z = arg_first_tap / counts[X] / counts[Y];
  Acc total = IDENTITY;
  for (int left = min(counts[Z] * counts[Y] * counts[X] - arg_first_tap, TAPS_A_LAUNCH); left > 0; --left) {
    int slice = plane * arg_input(Z) + starts[Z] + z * arg_dilation(Z);
    int row = slice * arg_input(Y) + starts[Y] + y * arg_dilation(Y);
    int position = (row * arg_input(X) + starts[X] + x * arg_dilation(X)) * arg_channels + channel;
    total = combine(total, lift(input_element(PASS position), position));
    if (++x == counts[X]) {
      x = 0;
      if (++y == counts[Y]) {
        y = 0;
        ++z;
      }
    }
  }
#ifdef ROOT_FALLBACK
  if (left_range(total)) total = rescaled_root(PASS total, plane, corner[Z], corner[Y], corner[X], channel);
#endif
#if CARRY
  if (arg_first_tap > 0) total = combine(carried[index], total);
  carried[index] = total;
#endif
  Bits bits = finish(total, divisor);
#ifdef MEAN_FALLBACK
  if (!isfinite(total)) bits = mean_again(PASS true, plane, corner[Z], corner[Y], corner[X], channel);
#endif
  store_chunk(PASS index, with_element(NO_CHUNK, 0, OUTPUT_BYTES, bits));
  STORE_INDEX(index, reorder(PASS POSITION(total), plane, channel));
}

// For tensorop 0.3
