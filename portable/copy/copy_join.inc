// Joins the rows of several inputs side by side, so that the output is written once and in order. A work item
// stores one chunk, made of pieces of the inputs. A piece is one load, and one lane of the output.
//
// From the host:
//   arg_pieces, arg_row_pieces      pieces in the output, and in one of its rows
//   arg_start(i)                    where input i's pieces begin in a row

#include "output.inc"

INLINE uint4 fetch_piece(CONTEXT int piece) {
  int row = over_row_pieces(piece);
  int along = piece - row * arg_row_pieces;
  int source = 0;
  int index = row * arg_start(1) + along;
  UNROLL for (int i = 1; i < INPUTS; ++i) {
    if (along >= arg_start(i)) {
      source = i;
      index = row * (arg_start(i + 1) - arg_start(i)) + along - arg_start(i);
    }
  }
  return LOAD_NTH_INPUT(source, index, OUTPUT_BYTES);
}

INLINE void work(CONTEXT int group, int item) {
  int first = global_id() * OUTPUT_LANES;
  if (first >= arg_pieces) return;
  uint4 chunk = NO_CHUNK;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    uint4 loaded = fetch_piece(PASS min(first + lane, arg_pieces - 1));
    if (OUTPUT_BYTES == 16) chunk = loaded;
    if (OUTPUT_BYTES == 8) chunk = lane == 0 ? loaded : make_uint4(chunk.x, chunk.y, loaded.x, loaded.y);
    if (OUTPUT_BYTES <= 4) chunk = with_element(chunk, lane, OUTPUT_BYTES, loaded.x);
  }
  store_lanes(PASS global_id(), chunk, 0, arg_pieces - first);
}

// For tensorop 0.3
