// Fills a dense output with pieces from the places that indices name. A work item writes CHUNKS chunks, each
// one piece or a word of small ones. Only the low word of an index is read.
//
// From the host:
//   CHUNKS                          chunks a work item
//   INPUT_BYTES, INPUT_CHUNK, INPUT_UNIT  the size of a piece, which is one load, and its type
//   RANK, arg_extent(axis), arg_pieces  the output's axes, extents and size, in pieces
//   arg_data_stride(axis), arg_index_stride(axis)
//                                   strides in the data, in pieces, and in the indices, in words
//   arg_indexed_extent, arg_indexed_stride  of the axis that the indices run along

#include "output.cl"

INLINE uint4 fetch_piece(global const void* data, global const int* indices, int piece, Arguments args) {
  int offset = 0;
  int index_offset = 0;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_extent(axis, piece);
    const int position = piece - outer * arg_extent(axis);
    offset += position * arg_data_stride(axis);
    index_offset += position * arg_index_stride(axis);
    piece = outer;
  }
  const int index = indices[index_offset];
  return load_chunk(data, offset + (index < 0 ? index + arg_indexed_extent : index) * arg_indexed_stride,
                    INPUT_BYTES);
}

KERNEL gather(global void* restrict output, global const void* restrict data,
              global const int* restrict indices, Arguments args) {
  const int first = get_group_id(0) * GROUP_SIZE * CHUNKS + get_local_id(0);
  uint4 chunks[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    chunks[i] = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const int piece = min((first + i * GROUP_SIZE) * OUTPUT_LANES + lane, arg_pieces - 1);
      chunks[i] |= fetch_piece(data, indices, piece, args) << (8 * INPUT_BYTES * lane);
    }
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int left = arg_pieces - (first + i * GROUP_SIZE) * OUTPUT_LANES;
    if (OUTPUT_LANES > 1) store_lanes(output, first + i * GROUP_SIZE, chunks[i], 0, left);
    if (OUTPUT_LANES == 1 && left > 0) store_chunk(output, first + i * GROUP_SIZE, chunks[i]);
  }
}

// For tensorop 0.3
