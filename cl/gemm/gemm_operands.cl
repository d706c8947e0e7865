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

#include "gemm_epilogue.cl"

#define TILE_MN(operand) ((operand) == A ? TILE_M : TILE_N)
#define K_TILE_CHUNKS(operand) (TILE_MN(operand) * TILE_K / LANES)
#define K_TILE_WIDTH(operand) ((K_MAJOR(operand) != 0 ? TILE_K : TILE_MN(operand)) / LANES)
#define FETCHES(operand) ((K_TILE_CHUNKS(operand) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_FETCHES (FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B))

#ifndef AXES
#define AXES 0
#endif

typedef struct {
  int4 starts;
  int split;
  int row;
  int column;
  int k_begin;
  int k_end;
} Tile;

INLINE Tile group_tile(Arguments args) {
  Tile tile;
  tile.split = over_tiles((int)get_group_id(0));
  const int in_split = get_group_id(0) - tile.split * arg_tiles;
  const int matrix = over_matrix_tiles(in_split);
  const int in_matrix = in_split - matrix * arg_matrix_tiles;
  // The tile swizzle: groups go down a strip of SWIZZLE_M tiles before they go across.
  const int strip = over_swizzle_tiles(in_matrix);
  const uint in_strip = in_matrix - strip * arg_swizzle_tiles;
  const uint height = min(SWIZZLE_M, arg_m_tiles - strip * SWIZZLE_M);
  tile.starts = batch_starts(matrix, args);
  tile.row = (strip * SWIZZLE_M + in_strip % height) * TILE_M;
  tile.column = in_strip / height * TILE_N;
  // Split-K: this group sums only its own range of K.
  tile.k_begin = (arg_first_split + tile.split) * arg_split_length;
  tile.k_end = min(tile.k_begin + arg_split_length, arg_k);
  return tile;
}

// The place in a K tile's grid of one of this work item's chunks.
INLINE int k_tile_row(int operand, int fetch) {
  return (uint)get_local_id(0) / K_TILE_WIDTH(operand) + fetch * (GROUP_SIZE / K_TILE_WIDTH(operand));
}

INLINE int k_tile_column(int operand) {
  return (uint)get_local_id(0) % K_TILE_WIDTH(operand);
}

// Whether a chunk is of rows of A, or columns of B, that exist. The sums of any others are never stored.
INLINE bool in_operand(Tile tile, int operand, int fetch, Arguments args) {
  const int left = operand == A ? arg_m - tile.row : arg_n - tile.column;
  return (K_MAJOR(operand) ? k_tile_row(operand, fetch) : k_tile_column(operand) * LANES) < left;
}

// False only where a K tile has fewer chunks than the group has work items.
INLINE bool fetches(int operand) {
  return K_TILE_CHUNKS(operand) >= GROUP_SIZE || get_local_id(0) < K_TILE_CHUNKS(operand);
}

// What is the same for one of a work item's chunks at every k.
typedef struct {
  uint start;
  int corner[AXES + 1];  // Of a patch.
} Cursor;

INLINE Cursor make_cursor(Tile tile, int operand, int fetch, Arguments args) {
  const int first_mn = operand == A ? tile.row : tile.column;
  int mn = first_mn + k_tile_row(operand, fetch);
  Cursor cursor;
  cursor.start = (uint)(operand == A ? tile.starts.x : tile.starts.y) / LANES;
  if (!K_MAJOR(operand)) {
    cursor.start += (uint)first_mn / LANES + k_tile_column(operand) +
                    (uint)k_tile_row(operand, fetch) * arg_pitch(operand);
  } else if (!IM2COL(operand)) {
    cursor.start += (uint)mn * arg_pitch(operand) + k_tile_column(operand);
  } else {
#if AXES
    uint pixel = 0;
    uint stride = 1;
    UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
      const int outer = over_output(axis, mn);
      const int place = mn - outer * arg_output(axis);
      cursor.corner[axis] = TRANSPOSED ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      if (!TRANSPOSED) pixel += cursor.corner[axis] * stride;
      stride *= arg_input(axis);
      mn = outer;
    }
    cursor.start += (pixel + mn * stride) * arg_pitch(operand);
#endif
  }
  return cursor;
}

// Finds the chunk in the K tile that begins at `k`. False means zeros, and an index that must not be read.
INLINE bool find_chunk(Tile tile, Cursor cursor, int operand, int fetch, int k, uint* index, Arguments args) {
  if (!K_MAJOR(operand)) {
    *index = cursor.start + (uint)k * arg_pitch(operand);
    return in_operand(tile, operand, fetch, args) & (k + k_tile_row(operand, fetch) < tile.k_end);
  }
  bool inside = in_operand(tile, operand, fetch, args) & (k + k_tile_column(operand) * LANES < tile.k_end);
  *index = cursor.start + (uint)k / LANES;
#if AXES
  // Implicit GEMM: k names a tap and a channel, which the patch's corner turns into a place in the image.
  if (!IM2COL(operand)) return inside;
  const int chunk = (uint)k / LANES + k_tile_column(operand);
  int tap = over_tap_chunks(chunk);
  uint offset = chunk - tap * arg_tap_chunks;
  uint stride = arg_pitch(operand);
  UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_taps(axis, tap);
    const int shift = (tap - outer * arg_taps(axis)) * arg_dilation(axis);
    const int spread = cursor.corner[axis] - shift;
    const int place = TRANSPOSED ? over_stride(axis, max(spread, 0)) : cursor.corner[axis] + shift;
    inside &= within(place, arg_input(axis)) & (!TRANSPOSED || place * arg_stride(axis) == spread);
    offset += (TRANSPOSED ? place : shift) * stride;
    stride *= arg_input(axis);
    tap = outer;
  }
  *index = cursor.start + offset;
#endif
  return inside;
}

// For tensorop 0.3
