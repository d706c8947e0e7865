// Fills a dense output with pieces from the places that indices name. An invocation writes CHUNKS chunks,
// each one piece or a word of small ones. Only the low word of an index is read.
//
// From the host:
//   CHUNKS                          chunks an invocation
//   INPUT_BYTES, INPUT_CHUNK, INPUT_UNIT  the size of a piece, which is one load, and its type
//   RANK, arg_extent(axis), arg_pieces  the output's axes, extents and size, in pieces
//   arg_data_stride(axis), arg_index_stride(axis)
//                                   strides in the data, in pieces, and in the indices, in words
//   arg_indexed_extent, arg_indexed_stride  of the axis that the indices run along

#include "input.glsl"
#include "output.glsl"

layout(std430, binding = 2) readonly restrict buffer Indices {
  int indices[];
};

uvec4 fetch_piece(int piece) {
  int offset = 0;
  int index_offset = 0;
  for (int axis = RANK - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_extent(axis, piece);
    int position = piece - outer * arg_extent(axis);
    offset += position * arg_data_stride(axis);
    index_offset += position * arg_index_stride(axis);
    piece = outer;
  }
  int index = indices[index_offset];
  return load_chunk(offset + (index < 0 ? index + arg_indexed_extent : index) * arg_indexed_stride);
}

void main() {
  int first = group_id() * GROUP_SIZE * CHUNKS + local_id();
  uvec4 chunks[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) {
    chunks[i] = uvec4(0u);
    for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      int piece = min((first + i * GROUP_SIZE) * OUTPUT_LANES + lane, arg_pieces - 1);
      chunks[i] |= fetch_piece(piece) << (8 * INPUT_BYTES * lane);
    }
  }
  for (int i = 0; i < CHUNKS; ++i) {
    int index = first + i * GROUP_SIZE;
    store_lanes(index, chunks[i], 0, arg_pieces - index * OUTPUT_LANES);
  }
}

// For tensorop 0.3
