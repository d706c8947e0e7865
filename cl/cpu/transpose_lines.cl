// Transposes on a processor, at any alignment. A work item moves a square tile, one output row after the
// other. The input's lines stay in the L1 cache from one row to the next.
//
// From the host:
//   SIDE     the extent of a tile
//   ELEMENT  an element's type

#include "transpose_axes.inc"

KERNEL transpose_lines(KERNEL_PARAMETERS) {
  const int band = over_tiles_b((int)get_global_id(0));
  const int repeat = over_tiles_a(band);
  if (repeat >= arg_repeats) return;
  const int b = (get_global_id(0) - band * arg_tiles_b) * SIDE;
  const int a = (band - repeat * arg_tiles_a) * SIDE;
  const int2 start = repeat_start(PASS repeat);
  const int rows = min(SIDE, arg_a - a);
  const int columns = min(SIDE, arg_b - b);
  for (int y = 0; y < rows; ++y) {
    global const ELEMENT* from = (global const ELEMENT*)input + (start.x + b * arg_input_pitch + a + y);
    global ELEMENT* to = (global ELEMENT*)output + (start.y + (a + y) * arg_output_pitch + b);
    for (int x = 0; x < columns; ++x) to[x] = from[x * arg_input_pitch];
  }
}

// For tensorop 0.3
