// Joins the rows of several inputs side by side, so that the output is written once and in order. An
// invocation stores one chunk, made of pieces of the inputs.
//
// From the host:
//   INPUTS                          one to six
//   INPUT_BYTES, INPUT_CHUNK, INPUT_UNIT  the size of a piece, which is one load, and its type
//   arg_pieces, arg_row_pieces      pieces in the output, and in one of its rows
//   arg_start(i)                    where input i's pieces begin in a row

#include "input.glsl"
#include "output.glsl"

#if INPUTS > 1
layout(std430, binding = 2) readonly restrict buffer Input1 { INPUT_UNIT input1[]; };
#endif
#if INPUTS > 2
layout(std430, binding = 3) readonly restrict buffer Input2 { INPUT_UNIT input2[]; };
#endif
#if INPUTS > 3
layout(std430, binding = 4) readonly restrict buffer Input3 { INPUT_UNIT input3[]; };
#endif
#if INPUTS > 4
layout(std430, binding = 5) readonly restrict buffer Input4 { INPUT_UNIT input4[]; };
#endif
#if INPUTS > 5
layout(std430, binding = 6) readonly restrict buffer Input5 { INPUT_UNIT input5[]; };
#endif

#define PLACE(i) (row * (arg_start(i + 1) - arg_start(i)) + along - arg_start(i))

uvec4 fetch_piece(int piece) {
  int row = over_row_pieces(piece);
  int along = piece - row * arg_row_pieces;
#if INPUTS > 5
  if (along >= arg_start(5)) return LOAD_CHUNK(input5, PLACE(5), INPUT_BYTES);
#endif
#if INPUTS > 4
  if (along >= arg_start(4)) return LOAD_CHUNK(input4, PLACE(4), INPUT_BYTES);
#endif
#if INPUTS > 3
  if (along >= arg_start(3)) return LOAD_CHUNK(input3, PLACE(3), INPUT_BYTES);
#endif
#if INPUTS > 2
  if (along >= arg_start(2)) return LOAD_CHUNK(input2, PLACE(2), INPUT_BYTES);
#endif
#if INPUTS > 1
  if (along >= arg_start(1)) return LOAD_CHUNK(input1, PLACE(1), INPUT_BYTES);
#endif
  return load_chunk(PLACE(0));
}

void main() {
  int first = global_id() * OUTPUT_LANES;
  if (first >= arg_pieces) return;
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    uvec4 loaded = fetch_piece(min(first + lane, arg_pieces - 1));
    if (INPUT_BYTES == 16) chunk = loaded;
    if (INPUT_BYTES == 8) chunk = lane == 0 ? loaded : uvec4(chunk.xy, loaded.xy);
    if (INPUT_BYTES <= 4) chunk = with_element(chunk, lane, INPUT_BYTES, loaded.x);
  }
  store_lanes(global_id(), chunk, 0, arg_pieces - first);
}

// For tensorop 0.3
