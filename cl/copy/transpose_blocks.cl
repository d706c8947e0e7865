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

#include "transpose_axes.cl"

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)
#define BLOCK (BLOCK_A * BLOCK_B)

KERNEL transpose_blocks(global void* restrict output, global const void* restrict input, Arguments args) {
  const size_t item = get_global_id(0);
  const int tile = item / (ACROSS * DOWN);
  const int band = over_tiles_a(tile);
  const int repeat = over_tiles_b(band);
  const int a = ((tile - band * arg_tiles_a) * ACROSS + (int)(item % ACROSS)) * BLOCK_A;
  const int b = ((band - repeat * arg_tiles_b) * DOWN + (int)(item / ACROSS % DOWN)) * BLOCK_B;
  if (repeat >= arg_repeats || a >= arg_a || b >= arg_b) return;
  const int2 start = repeat_start(repeat, args);

  uint4 chunks[BLOCK / INPUT_LANES];
  const int source = (uint)(start.x + b * arg_input_pitch + a) / INPUT_LANES;
  const int source_step = WHOLE_A ? 1 : (uint)arg_input_pitch / INPUT_LANES;
  UNROLL for (int i = 0; i < BLOCK / INPUT_LANES; ++i) chunks[i] =
      load_chunk(input, source + i * source_step, INPUT_CHUNK);

  const int target = (uint)(start.y + a * arg_output_pitch + b) / OUTPUT_LANES;
  const int target_step = WHOLE_B ? 1 : (uint)arg_output_pitch / OUTPUT_LANES;
  UNROLL for (int i = 0; i < BLOCK / OUTPUT_LANES; ++i) {
    uint4 chunk = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const int to = i * OUTPUT_LANES + lane;
      const int from = to % BLOCK_B * BLOCK_A + to / BLOCK_B;
      chunk = with_element(chunk, lane, OUTPUT_BYTES,
                           element(chunks[from / INPUT_LANES], from % INPUT_LANES, INPUT_BYTES));
    }
    store_chunk(output, target + i * target_step, chunk);
  }
}

// For tensorop 0.3
