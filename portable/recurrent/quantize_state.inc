// Rounds an f32 state to the 256 steps of its own range, which includes 0. A group takes one direction.
//
// From the host:
//   arg_units, arg_directions  elements of a direction's state; the directions

#include "elements.inc"

#define Acc float
#define ROW_COMBINE fmax
#include "row_lanes.inc"

INLINE void work(CONTEXT int group, int item) {
  int first = group * arg_units;
  int end = group < arg_directions ? first + arg_units : 0;
  float above = 0.0f;
  float below = 0.0f;
  for (int i = first + item; i < end; i += GROUP_SIZE) {
    above = fmax(above, as_float(state[i]));
    below = fmax(below, -as_float(state[i]));
  }
  above = row_total_everywhere(PASS above, item);
  below = row_total_everywhere(PASS below, item);
  float scale = above + below > 0.0f ? divided(exactly(above + below), 255.0f) : 1.0f;
  float zero = rint(divided(below, scale));
  for (int i = first + item; i < end; i += GROUP_SIZE) {
    float value = as_float(state[i]);
    result[i] = as_uint(is_nan(value) ? value : clamp(rint(divided(value, scale)), -zero, 255.0f - zero) * scale);
  }
}

// For tensorop 0.3
