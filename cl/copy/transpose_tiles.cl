// Transposes at any alignment. A group moves a square tile through local memory, and a work item single
// elements of it, so that both loads and stores are coalesced.
//
//    input rows --> local tile [SIDE][SIDE + 1] --> its columns are output rows
//
// From the host:
//   SIDE  the extent of a tile

#include "transpose_axes.cl"

#define STEPS ((SIDE * SIDE + GROUP_SIZE - 1) / GROUP_SIZE)

KERNEL transpose_tiles(global void* restrict output, global const void* restrict input, Arguments args) {
  // One more in a row puts a column on different banks.
  local uint tile[SIDE * (SIDE + 1)];
  const int band = over_tiles_b((int)get_group_id(0));
  const int repeat = over_tiles_a(band);
  const int b = (get_group_id(0) - band * arg_tiles_b) * SIDE;
  const int a = (band - repeat * arg_tiles_a) * SIDE;
  const int2 start = repeat_start(repeat, args);

  UNROLL for (int i = 0; i < STEPS; ++i) {
    const int x = (get_local_id(0) + i * GROUP_SIZE) % SIDE;
    const int y = (get_local_id(0) + i * GROUP_SIZE) / SIDE;
    const int source = start.x + min(b + y, arg_b - 1) * arg_input_pitch + min(a + x, arg_a - 1);
    tile[y * (SIDE + 1) + x] = load_chunk(input, source, INPUT_BYTES).x;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < STEPS; ++i) {
    const int x = (get_local_id(0) + i * GROUP_SIZE) % SIDE;
    const int y = (get_local_id(0) + i * GROUP_SIZE) / SIDE;
    if (a + y < arg_a && b + x < arg_b) {
      store_chunk(output, start.y + (a + y) * arg_output_pitch + b + x, (uint4)(tile[x * (SIDE + 1) + y]));
    }
  }
}

// For tensorop 0.3
