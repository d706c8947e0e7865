// The loader of the tiled GEMMs: which output tile and which range of K a group has, and which chunks of A
// and B its work items fetch. `operand` is A or B, and `mn` counts the rows of A or the columns of B.
//
// A K tile of an operand is a grid of chunks, which the group's work items fetch in turn:
//
//    K-major:  mn | k ->      otherwise:  k | mn ->
//                 v                         v
//
// A convolution is an implicit GEMM: its im2col operand is never stored. Each mn of it is the patch that a
// window covers in channels-last images, and K runs over the taps and, within each, the channels.
//
// From the host:
//   TILE_M, TILE_N, TILE_K          a group's output tile, and the length of a K tile
//   LANES                           elements in a chunk
//   SWIZZLE_M                       rows of tiles in a strip of the tile swizzle
//   K_MAJOR(operand)                1 if neighbours along K are neighbours in memory
//   IM2COL(operand)                 1 if it is made of patches
//   arg_pitch(operand)              chunks from one row in memory, or one pixel, to the next
//   arg_tiles, arg_matrix_tiles     output tiles in the batch, and in one matrix
//   arg_swizzle_tiles, arg_m_tiles  output tiles in a strip, and along M
//   AXES                            a convolution's spatial axes; what follows is defined only with it
//   TRANSPOSED                      1 if a patch is the inputs that spread to an output pixel
//   arg_tap_chunks                  chunks in one tap's channels
//   arg_input(axis), arg_output(axis)  the images' extents
//   arg_taps(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)  the window

#include "gemm_epilogue.inc"

#define TILE_MN(operand) ((operand) == A ? TILE_M : TILE_N)
#define K_TILE_CHUNKS(operand) (TILE_MN(operand) * TILE_K / LANES)
#define K_TILE_WIDTH(operand) ((ON(K_MAJOR(operand)) ? TILE_K : TILE_MN(operand)) / LANES)
#define FETCHES(operand) ((K_TILE_CHUNKS(operand) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_FETCHES (FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B))

#ifndef AXES
#define AXES 0
#endif

RECORD(Tile) {
  int4 starts;
  int split;
  int row;
  int column;
  int k_begin;
  int k_end;
};

// A surplus group gets a tile with an empty range of K, below the last row.
INLINE Tile group_tile(CONTEXT int group) {
  Tile tile;
  tile.split = over_tiles(group);
  bool surplus = SURPLUS_GROUPS && tile.split >= arg_split_k;
  int in_split = group - tile.split * arg_tiles;
  int matrix = over_matrix_tiles(in_split);
  int in_matrix = in_split - matrix * arg_matrix_tiles;
  // The tile swizzle: groups go down a strip of SWIZZLE_M tiles before they go across.
  int strip = over_swizzle_tiles(in_matrix);
  uint in_strip = to_uint(in_matrix - strip * arg_swizzle_tiles);
  uint height = to_uint(min(SWIZZLE_M, arg_m_tiles - strip * SWIZZLE_M));
  tile.starts = batch_starts(PASS matrix);
  tile.row = surplus ? arg_m : (strip * SWIZZLE_M + to_int(in_strip % height)) * TILE_M;
  tile.column = to_int(in_strip / height) * TILE_N;
  // Split-K: this group sums only its own range of K.
  tile.k_begin = surplus ? arg_k : (arg_first_split + tile.split) * arg_split_length;
  tile.k_end = min(tile.k_begin + arg_split_length, arg_k);
  return tile;
}

// The place in a K tile's grid of one of this work item's chunks.
INLINE int k_tile_row(int operand, int fetch) {
  return divide_by_constant(local_id(), K_TILE_WIDTH(operand)) + fetch * (GROUP_SIZE / K_TILE_WIDTH(operand));
}

INLINE int k_tile_column(int operand) {
  return modulo_constant(local_id(), K_TILE_WIDTH(operand));
}

// False only where a K tile has fewer chunks than the group has work items.
INLINE bool fetches(int operand) {
  return K_TILE_CHUNKS(operand) >= GROUP_SIZE || local_id() < K_TILE_CHUNKS(operand);
}

// Rows of A and columns of B beyond the last are not read if loads are predicated, and otherwise repeat it.
// Their sums are never stored.
INLINE bool reads_mn(CONTEXT Tile tile, int operand, int fetch) {
  int left = operand == A ? arg_m - tile.row : arg_n - tile.column;
  return !PREDICATED_LOADS ||
         (ON(K_MAJOR(operand)) ? k_tile_row(operand, fetch) : k_tile_column(operand) * LANES) < left;
}

INLINE int up_to_last(int mn, int last) {
  return PREDICATED_LOADS ? mn : min(mn, last);
}

// What is the same for one of a work item's chunks at every k. Places that are not read may wrap.
RECORD(Cursor) {
  uint start;
  int corner[AXES + 1];  // Of a patch.
};

INLINE Cursor make_cursor(CONTEXT Tile tile, int operand, int fetch) {
  int first_mn = operand == A ? tile.row : tile.column;
  int last_mn = (operand == A ? arg_m : arg_n) - 1;
  int mn = up_to_last(first_mn + k_tile_row(operand, fetch), last_mn);
  uint pitch = to_uint(arg_pitch(operand));
  Cursor cursor;
  UNROLL for (int axis = 0; axis <= AXES; ++axis) cursor.corner[axis] = 0;
  cursor.start = to_uint(divide_by_constant(operand == A ? tile.starts.x : tile.starts.y, LANES));
  if (!ON(K_MAJOR(operand))) {
    int column = divide_by_constant(first_mn, LANES) + k_tile_column(operand);
    cursor.start += to_uint(up_to_last(column, divide_by_constant(last_mn, LANES))) +
                    to_uint(k_tile_row(operand, fetch)) * pitch;
  } else if (!ON(IM2COL(operand))) {
    cursor.start += to_uint(mn) * pitch + to_uint(k_tile_column(operand));
  } else {
#if AXES
    uint pixel = 0u;
    uint stride = 1u;
    UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
      int outer = over_output(axis, mn);
      int place = mn - outer * arg_output(axis);
      cursor.corner[axis] = ON(TRANSPOSED) ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      if (!ON(TRANSPOSED)) pixel += to_uint(cursor.corner[axis]) * stride;
      stride *= to_uint(arg_input(axis));
      mn = outer;
    }
    cursor.start += (pixel + to_uint(mn) * stride) * pitch;
#endif
  }
  return cursor;
}

// A chunk that is not inside is zeros, and its index must not be read.
RECORD(ChunkPlace) {
  uint index;
  bool inside;
};

// Finds the chunk in the K tile that begins at `k`.
INLINE ChunkPlace find_chunk(CONTEXT Tile tile, Cursor cursor, int operand, int fetch, int k) {
  ChunkPlace found;
  int own_k = k + (ON(K_MAJOR(operand)) ? k_tile_column(operand) * LANES : k_tile_row(operand, fetch));
  found.inside = BOTH(reads_mn(PASS tile, operand, fetch), own_k < tile.k_end);
  found.index = cursor.start + (ON(K_MAJOR(operand)) ? to_uint(k) / to_uint(LANES)
                                                     : to_uint(k) * to_uint(arg_pitch(operand)));
#if AXES
  // Implicit GEMM: k names a tap and a channel, which the patch's corner turns into a place in the image.
  if (ON(K_MAJOR(operand)) && ON(IM2COL(operand))) {
    int chunk = divide_by_constant(k, LANES) + k_tile_column(operand);
    int tap = over_tap_chunks(chunk);
    uint offset = to_uint(chunk - tap * arg_tap_chunks);
    uint stride = to_uint(arg_pitch(operand));
    UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
      int outer = axis == 0 ? 0 : over_taps(axis, tap);
      int shift = (tap - outer * arg_taps(axis)) * arg_dilation(axis);
      int spread = cursor.corner[axis] - shift;
      int place = ON(TRANSPOSED) ? over_stride(axis, max(spread, 0)) : cursor.corner[axis] + shift;
      bool has_input = BOTH(within(place, arg_input(axis)), !ON(TRANSPOSED) || place * arg_stride(axis) == spread);
      found.inside = BOTH(found.inside, has_input);
      offset += to_uint(ON(TRANSPOSED) ? place : shift) * stride;
      stride *= to_uint(arg_input(axis));
      tap = outer;
    }
    found.index = cursor.start + offset;
  }
#endif
  return found;
}

// For tensorop 0.3
