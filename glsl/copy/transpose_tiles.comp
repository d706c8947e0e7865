// Transposes at any alignment. A group moves a square tile through shared memory, and an invocation single
// elements of it, so that both loads and stores are coalesced.
//
//    input rows --> local tile [SIDE][SIDE + 1] --> its columns are output rows
//
// From the host:
//   SIDE  the extent of a tile

#include "transpose_axes.glsl"

#define STEPS ((SIDE * SIDE + GROUP_SIZE - 1) / GROUP_SIZE)

// One more in a row puts a column on different banks.
shared uint tile[SIDE * (SIDE + 1)];

void main() {
  int band = over_tiles_b(group_id());
  int repeat = over_tiles_a(band);
  int b = (group_id() - band * arg_tiles_b) * SIDE;
  int a = (band - repeat * arg_tiles_a) * SIDE;
  ivec2 start = repeat_start(min(repeat, arg_repeats - 1));

  for (int i = 0; i < STEPS; ++i) {
    int x = (local_id() + i * GROUP_SIZE) & (SIDE - 1);
    int y = divide_by_constant(local_id() + i * GROUP_SIZE, SIDE);
    tile[y * (SIDE + 1) + x] = load_chunk(start.x + min(b + y, arg_b - 1) * arg_input_pitch + min(a + x, arg_a - 1)).x;
  }
  SYNCHRONIZE();
  for (int i = 0; i < STEPS; ++i) {
    int x = (local_id() + i * GROUP_SIZE) & (SIDE - 1);
    int y = divide_by_constant(local_id() + i * GROUP_SIZE, SIDE);
    if (repeat < arg_repeats && a + y < arg_a && b + x < arg_b) {
      store_chunk(start.y + (a + y) * arg_output_pitch + b + x, widen(tile[x * (SIDE + 1) + y]));
    }
  }
}

// For tensorop 0.3
