// The loader of the tiled GEMMs: which output tile and which range of K a group has, and which chunks of A
// and B its invocations fetch. `operand` is A or B, and `mn` counts the rows of A or the columns of B.
//
// A K tile of an operand is a grid of chunks, which the group's invocations fetch in turn:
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

#include "gemm_epilogue.glsl"

#define TILE_MN(operand) ((operand) == A ? TILE_M : TILE_N)
#define K_TILE_CHUNKS(operand) (TILE_MN(operand) * TILE_K / LANES)
#define K_TILE_WIDTH(operand) ((K_MAJOR(operand) != 0 ? TILE_K : TILE_MN(operand)) / LANES)
#define FETCHES(operand) ((K_TILE_CHUNKS(operand) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_FETCHES (FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B))

#ifndef AXES
#define AXES 0
#endif

struct Tile {
  ivec4 starts;
  int split;
  int row;
  int column;
  int k_begin;
  int k_end;
};

// A surplus group gets a tile with an empty range of K, below the last row.
Tile group_tile() {
  Tile tile;
  tile.split = over_tiles(group_id());
  bool surplus = tile.split >= arg_split_k;
  int in_split = group_id() - tile.split * arg_tiles;
  int matrix = over_matrix_tiles(in_split);
  int in_matrix = in_split - matrix * arg_matrix_tiles;
  // The tile swizzle: groups go down a strip of SWIZZLE_M tiles before they go across.
  int strip = over_swizzle_tiles(in_matrix);
  int in_strip = in_matrix - strip * arg_swizzle_tiles;
  int height = min(SWIZZLE_M, arg_m_tiles - strip * SWIZZLE_M);
  tile.starts = batch_starts(matrix);
  tile.row = surplus ? arg_m : (strip * SWIZZLE_M + in_strip % height) * TILE_M;
  tile.column = in_strip / height * TILE_N;
  // Split-K: this group sums only its own range of K.
  tile.k_begin = surplus ? arg_k : (arg_first_split + tile.split) * arg_split_length;
  tile.k_end = min(tile.k_begin + arg_split_length, arg_k);
  return tile;
}

// The place in a K tile's grid of one of this invocation's chunks.
int k_tile_row(int operand, int fetch) {
  return divide_by_constant(local_id(), K_TILE_WIDTH(operand)) + fetch * (GROUP_SIZE / K_TILE_WIDTH(operand));
}

int k_tile_column(int operand) {
  return local_id() & (K_TILE_WIDTH(operand) - 1);
}

// False only where a K tile has fewer chunks than the group has invocations.
bool fetches(int operand) {
  return K_TILE_CHUNKS(operand) >= GROUP_SIZE || local_id() < K_TILE_CHUNKS(operand);
}

// What is the same for one of an invocation's chunks at every k: a patch's corner, and in w its start.
// Rows or columns beyond the last repeat it; their sums are never stored.
ivec4 make_cursor(Tile tile, int operand, int fetch) {
  int first_mn = operand == A ? tile.row : tile.column;
  int last_mn = (operand == A ? arg_m : arg_n) - 1;
  int mn = min(first_mn + k_tile_row(operand, fetch), last_mn);
  ivec4 cursor = ivec4(0, 0, 0, (operand == A ? tile.starts.x : tile.starts.y) / LANES);
  if (K_MAJOR(operand) == 0) {
    cursor.w += min(first_mn / LANES + k_tile_column(operand), last_mn / LANES) +
                k_tile_row(operand, fetch) * arg_pitch(operand);
  } else if (IM2COL(operand) == 0) {
    cursor.w += mn * arg_pitch(operand) + k_tile_column(operand);
  } else {
#if AXES
    int pixel = 0;
    int stride = 1;
    for (int axis = AXES - 1; axis >= 0; --axis) {
      int outer = over_output(axis, mn);
      int place = mn - outer * arg_output(axis);
      cursor[axis] = bool(TRANSPOSED) ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      if (!bool(TRANSPOSED)) pixel += cursor[axis] * stride;
      stride *= arg_input(axis);
      mn = outer;
    }
    cursor.w += (pixel + mn * stride) * arg_pitch(operand);
#endif
  }
  return cursor;
}

// Finds the chunk in the K tile that begins at `k`. False means zeros, and an index that must not be read.
bool find_chunk(Tile tile, ivec4 cursor, int operand, int fetch, int k, out int index) {
  if (K_MAJOR(operand) == 0) {
    index = cursor.w + k * arg_pitch(operand);
    return k + k_tile_row(operand, fetch) < tile.k_end;
  }
  bool inside = k + k_tile_column(operand) * LANES < tile.k_end;
  index = cursor.w + divide_by_constant(k, LANES);
#if AXES
  // Implicit GEMM: k names a tap and a channel, which the patch's corner turns into a place in the image.
  if (IM2COL(operand) == 0) return inside;
  int chunk = divide_by_constant(k, LANES) + k_tile_column(operand);
  int tap = over_tap_chunks(chunk);
  int offset = chunk - tap * arg_tap_chunks;
  int stride = arg_pitch(operand);
  for (int axis = AXES - 1; axis >= 0; --axis) {
    int outer = axis == 0 ? 0 : over_taps(axis, tap);
    int shift = (tap - outer * arg_taps(axis)) * arg_dilation(axis);
    int spread = cursor[axis] - shift;
    int place = bool(TRANSPOSED) ? over_stride(axis, max(spread, 0)) : cursor[axis] + shift;
    inside = inside && within(place, arg_input(axis)) && (!bool(TRANSPOSED) || place * arg_stride(axis) == spread);
    offset += (bool(TRANSPOSED) ? place : shift) * stride;
    stride *= arg_input(axis);
    tap = outer;
  }
  index = cursor.w + offset;
#endif
  return inside;
}

// For tensorop 0.3
