// Any pool. An invocation computes one output, from those of its window's taps that lie in the input. A large
// window takes several launches, so that no item runs for long.
//
// From the host:
//   TAPS_A_LAUNCH, arg_first_tap  the most taps that a launch takes, and this one's first
//   CARRY, CARRY_BINDING          1 if totals pass from launch to launch; the number of their buffer
//   COLUMN_MAJOR                  1 to reverse the spatial axes in indices
//   arg_items, arg_channels       outputs in all; the innermost extent

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"
#include "window_axes.glsl"
#include "window_rescue.glsl"

#if CARRY
layout(std430, binding = CARRY_BINDING) restrict buffer Carried {
  Acc carried[];
};
#endif

int reorder(int position, int plane, int channel) {
  if (!bool(COLUMN_MAJOR)) return position;
  int pixel = over_channels(position);
  int row = over_input(X, pixel);
  int slice = over_input(Y, row);
  int reversed_row =
      (plane * arg_input(X) + pixel - row * arg_input(X)) * arg_input(Y) + row - slice * arg_input(Y);
  return (reversed_row * arg_input(Z) + slice - plane * arg_input(Z)) * arg_channels + channel;
}

void main() {
  int item = global_id();
  if (item >= arg_items) return;
  int plane = over_channels(item);
  int channel = item - plane * arg_channels;
  ivec3 corner;
  ivec3 starts;
  ivec3 counts;
  int divisor = 1;
  for (int axis = X; axis >= Z; --axis) {
    int outer = over_output(axis, plane);
    int start = (plane - outer * arg_output(axis)) * arg_stride(axis) - arg_pad(axis);
    plane = outer;
    corner[axis] = start;
    starts[axis] = start + first_tap(start, arg_dilation(axis), 0) * arg_dilation(axis);
    counts[axis] = count_taps(start, arg_taps(axis), arg_dilation(axis), 0, arg_input(axis));
    divisor *= divisor_along(axis, start, arg_taps(axis), arg_dilation(axis));
  }

  int x = arg_first_tap % counts[X];
  int y = arg_first_tap / counts[X] % counts[Y];
  int z = arg_first_tap / counts[X] / counts[Y];
  Acc total = identity();
  for (int left = min(counts[Z] * counts[Y] * counts[X] - arg_first_tap, TAPS_A_LAUNCH); left > 0; --left) {
    int slice = plane * arg_input(Z) + starts[Z] + z * arg_dilation(Z);
    int row = slice * arg_input(Y) + starts[Y] + y * arg_dilation(Y);
    int position = (row * arg_input(X) + starts[X] + x * arg_dilation(X)) * arg_channels + channel;
    total = combine(total, lift(element(load_chunk(position), 0, INPUT_BYTES), position));
    if (++x == counts[X]) {
      x = 0;
      if (++y == counts[Y]) {
        y = 0;
        ++z;
      }
    }
  }
#if defined(RESCUE) && !defined(AVERAGES)
  if (needs_rescue(total)) total = rescued(total, plane, corner[Z], corner[Y], corner[X], channel);
#endif
#if CARRY
  if (arg_first_tap > 0) total = combine(carried[item], total);
  carried[item] = total;
#endif
  Bits bits = finish(total, divisor);
#ifdef AVERAGES
  if (!isfinite(total)) bits = rescaled_mean(plane, corner[Z], corner[Y], corner[X], channel);
#endif
  store_chunk(item, widen(bits));
  STORE_INDEX(item, reorder(POSITION(total), plane, channel));
}

// For tensorop 0.3
