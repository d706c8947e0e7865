// Fills a dense output with pieces from the places that indices name. A work item writes CHUNKS chunks, each
// one piece or a word of small ones. A piece is one load. Only the low word of an index is read.
//
// From the host:
//   CHUNKS                          chunks a work item
//   RANK, arg_extent(axis), arg_pieces  the output's axes, extents and size, in pieces
//   arg_data_stride(axis), arg_index_stride(axis)
//                                   strides in the data, in pieces, and in the indices, in words
//   arg_indexed_extent, arg_indexed_stride  of the axis that the indices run along

#include "input.inc"
#include "output.inc"

INLINE uint4 fetch_piece(CONTEXT int piece) {
  int offset = 0;
  int index_offset = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_extent(axis, piece);
    int position = piece - outer * arg_extent(axis);
    offset += position * arg_data_stride(axis);
    index_offset += position * arg_index_stride(axis);
    piece = outer;
  }
  int index = indices[index_offset];
  return input_chunk(PASS offset + (index < 0 ? index + arg_indexed_extent : index) * arg_indexed_stride);
}

INLINE void work(CONTEXT int group, int item) {
  int first = group * GROUP_SIZE * CHUNKS + item;
  uint4 chunks[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    chunks[i] = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      int piece = min((first + i * GROUP_SIZE) * OUTPUT_LANES + lane, arg_pieces - 1);
      chunks[i] |= fetch_piece(PASS piece) << to_uint(8 * INPUT_BYTES * lane);
    }
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int index = first + i * GROUP_SIZE;
    store_lanes(PASS index, chunks[i], 0, arg_pieces - index * OUTPUT_LANES);
  }
}

// For tensorop 0.3
