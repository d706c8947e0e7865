// Transposes in registers. A work item reads a block in aligned chunks, and writes it in others. Neighbours
// form a tile of blocks, so that both sides use whole cache lines.
//
//    input  A ->            output  B ->
//      B  [0][1][2][3]        A  [0][4]      [i] the block of work item i
//      |  [4][5][6][7]        |  [1][5] ...
//
// From the host:
//   BLOCK_A, BLOCK_B  a block's extents
//   ACROSS, DOWN      blocks in a tile, along A and along B
//   WHOLE_A, WHOLE_B  1 if that axis is short, so that a block is contiguous on its side

#include "transpose_axes.inc"

#define BLOCK (BLOCK_A * BLOCK_B)

INLINE void work(CONTEXT int group, int item) {
  int tile = divide_by_constant(global_id(), ACROSS * DOWN);
  int band = over_tiles_a(tile);
  int repeat = over_tiles_b(band);
  int a = ((tile - band * arg_tiles_a) * ACROSS + (item & (ACROSS - 1))) * BLOCK_A;
  int b = ((band - repeat * arg_tiles_b) * DOWN + (divide_by_constant(item, ACROSS) & (DOWN - 1))) * BLOCK_B;
  if (repeat >= arg_repeats || a >= arg_a || b >= arg_b) return;
  int2 start = repeat_start(PASS repeat);

  uint4 chunks[BLOCK / INPUT_LANES];
  int source = divide_by_constant(start.x + b * arg_input_pitch + a, INPUT_LANES);
  int source_step = ON(WHOLE_A) ? 1 : divide_by_constant(arg_input_pitch, INPUT_LANES);
  UNROLL for (int i = 0; i < BLOCK / INPUT_LANES; ++i) chunks[i] = input_chunk(PASS source + i * source_step);

  int target = divide_by_constant(start.y + a * arg_output_pitch + b, OUTPUT_LANES);
  int target_step = ON(WHOLE_B) ? 1 : divide_by_constant(arg_output_pitch, OUTPUT_LANES);
  UNROLL for (int i = 0; i < BLOCK / OUTPUT_LANES; ++i) {
    uint4 chunk = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      int to = i * OUTPUT_LANES + lane;
      int from = to % BLOCK_B * BLOCK_A + to / BLOCK_B;
      Bits bits = element(chunks[from / INPUT_LANES], from % INPUT_LANES, INPUT_BYTES);
      chunk = with_element(chunk, lane, OUTPUT_BYTES, bits);
    }
    store_chunk(PASS target + i * target_step, chunk);
  }
}

// For tensorop 0.3
