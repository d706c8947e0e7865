// Transposes at any alignment. A group moves a square tile through local memory, and a work item single
// elements of it, so that both loads and stores are coalesced.
//
//    input rows --> local tile [SIDE][SIDE + 1] --> its columns are output rows
//
// The one more in a row puts a column on different banks.
//
// From the host:
//   SIDE  the extent of a tile

#include "transpose_axes.inc"

#define STEPS ((SIDE * SIDE + GROUP_SIZE - 1) / GROUP_SIZE)

INLINE void work(CONTEXT int group, int item) {
  int band = over_tiles_b(group);
  int repeat = over_tiles_a(band);
  int b = (group - band * arg_tiles_b) * SIDE;
  int a = (band - repeat * arg_tiles_a) * SIDE;
  bool surplus = SURPLUS_GROUPS && repeat >= arg_repeats;
  int2 start = repeat_start(PASS surplus ? 0 : repeat);

  UNROLL for (int i = 0; i < STEPS; ++i) {
    int x = modulo_constant(item + i * GROUP_SIZE, SIDE);
    int y = divide_by_constant(item + i * GROUP_SIZE, SIDE);
    int source = start.x + min(b + y, arg_b - 1) * arg_input_pitch + min(a + x, arg_a - 1);
    tile[y * (SIDE + 1) + x] = input_chunk(PASS source).x;
  }
  SYNCHRONIZE();
  UNROLL for (int i = 0; i < STEPS; ++i) {
    int x = modulo_constant(item + i * GROUP_SIZE, SIDE);
    int y = divide_by_constant(item + i * GROUP_SIZE, SIDE);
    if (!surplus && a + y < arg_a && b + x < arg_b)
      store_chunk(PASS start.y + (a + y) * arg_output_pitch + b + x, word_chunk(tile[x * (SIDE + 1) + y]));
  }
}

// For tensorop 0.3
