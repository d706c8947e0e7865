// Joins the rows of several inputs side by side, so that the output is written once and in order. A work item
// stores one chunk, made of pieces of the inputs.
//
// From the host:
//   INPUTS                          one to six
//   INPUT_BYTES, INPUT_CHUNK, INPUT_UNIT  the size of a piece, which is one load, and its type
//   arg_pieces, arg_row_pieces      pieces in the output, and in one of its rows
//   arg_start(i)                    where input i's pieces begin in a row

#include "output.cl"

typedef global const void* restrict Input;

KERNEL copy_join(global void* restrict output, Input input0,
#if INPUTS > 1
                 Input input1,
#endif
#if INPUTS > 2
                 Input input2,
#endif
#if INPUTS > 3
                 Input input3,
#endif
#if INPUTS > 4
                 Input input4,
#endif
#if INPUTS > 5
                 Input input5,
#endif
                 Arguments args) {
  const int first = get_global_id(0) * OUTPUT_LANES;
  if (first >= arg_pieces) return;
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    const int piece = min(first + lane, arg_pieces - 1);
    const int row = over_row_pieces(piece);
    const int along = piece - row * arg_row_pieces;
    global const void* source = input0;
    int index = row * arg_start(1) + along;
#define CONSIDER(i)                                                         \
  if (along >= arg_start(i)) {                                              \
    source = input##i;                                                      \
    index = row * (arg_start(i + 1) - arg_start(i)) + along - arg_start(i); \
  }
#if INPUTS > 1
    CONSIDER(1)
#endif
#if INPUTS > 2
    CONSIDER(2)
#endif
#if INPUTS > 3
    CONSIDER(3)
#endif
#if INPUTS > 4
    CONSIDER(4)
#endif
#if INPUTS > 5
    CONSIDER(5)
#endif
    const uint4 loaded = load_chunk(source, index, INPUT_BYTES);
    if (INPUT_BYTES == 16) chunk = loaded;
    if (INPUT_BYTES == 8) chunk = lane == 0 ? loaded : (uint4)(chunk.xy, loaded.xy);
    if (INPUT_BYTES <= 4) chunk = with_element(chunk, lane, INPUT_BYTES, loaded.x);
  }
  if (first + OUTPUT_LANES <= arg_pieces) {
    store_chunk(output, get_global_id(0), chunk);
  } else if (INPUT_BYTES == 8) {
    store_sized(output, first, chunk, 8);
  } else {
    store_lanes(output, get_global_id(0), chunk, 0, arg_pieces - first);
  }
}

// For tensorop 0.3
