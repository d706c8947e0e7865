// Which tile of the output a group has, and which chunks of LANES elements its invocations fetch for it.
//
// A factor has lines (a's rows, b's columns) and a depth. A slice of it is TILE_DEPTH deep, and is a grid of
// chunks: with ALONG(side) a row of that grid is one line, and otherwise one depth. With PATCHES(side) a line is
// what a window covers along AXES axes of channels-last images; with TRANSPOSED, what spreads to a pixel.

#include "product_output.glsl"

#define LINES(side) ((side) == A ? TILE_ROWS : TILE_COLUMNS)
#define SLICE_CHUNKS(side) (LINES(side) * TILE_DEPTH / LANES)
#define SLICE_WIDTH(side) ((ALONG(side) != 0 ? TILE_DEPTH : LINES(side)) / LANES)
#define FETCHES(side) ((SLICE_CHUNKS(side) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_FETCHES (FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B))

#ifndef AXES
#define AXES 0
#endif

struct Tile {
  ivec4 starts;
  int part;
  int row;
  int column;
  int first_depth;
  int end_depth;
};

// A surplus group gets a tile with no depth, below the last row.
Tile own_tile() {
  Tile tile;
  tile.part = over_tiles(group_id());
  bool surplus = tile.part >= arg_parts;
  int in_part = group_id() - tile.part * arg_tiles;
  int matrix = over_matrix_tiles(in_part);
  int in_matrix = in_part - matrix * arg_matrix_tiles;
  int band = over_band_tiles(in_matrix);
  int in_band = in_matrix - band * arg_band_tiles;
  int height = min(BAND_ROWS, arg_row_tiles - band * BAND_ROWS);
  tile.starts = batch_starts(matrix);
  tile.row = surplus ? arg_rows : (band * BAND_ROWS + in_band % height) * TILE_ROWS;
  tile.column = in_band / height * TILE_COLUMNS;
  tile.first_depth = surplus ? arg_depth : (arg_first_part + tile.part) * arg_part_length;
  tile.end_depth = min(tile.first_depth + arg_part_length, arg_depth);
  return tile;
}

// The place in a slice's grid of one of this invocation's chunks.
int slice_row(int side, int fetch) {
  return divide_by_constant(local_id(), SLICE_WIDTH(side)) + fetch * (GROUP_SIZE / SLICE_WIDTH(side));
}

int slice_column(int side) {
  return local_id() & (SLICE_WIDTH(side) - 1);
}

// False only where a slice has fewer chunks than the group has invocations.
bool fetches(int side) {
  return SLICE_CHUNKS(side) >= GROUP_SIZE || local_id() < SLICE_CHUNKS(side);
}

// What is the same for one of an invocation's chunks at every depth: a patch's corner, and in w its start.
// Lines beyond the last repeat it; their sums are never stored.
ivec4 make_cursor(Tile tile, int side, int fetch) {
  int first_line = side == A ? tile.row : tile.column;
  int last_line = (side == A ? arg_rows : arg_columns) - 1;
  int line = min(first_line + slice_row(side, fetch), last_line);
  ivec4 cursor = ivec4(0, 0, 0, (side == A ? tile.starts.x : tile.starts.y) / LANES);
  if (ALONG(side) == 0) {
    cursor.w += min(first_line / LANES + slice_column(side), last_line / LANES) +
                slice_row(side, fetch) * arg_pitch(side);
  } else if (PATCHES(side) == 0) {
    cursor.w += line * arg_pitch(side) + slice_column(side);
  } else {
#if AXES
    int pixel = 0;
    int stride = 1;
    for (int axis = AXES - 1; axis >= 0; --axis) {
      int outer = over_output(axis, line);
      int place = line - outer * arg_output(axis);
      cursor[axis] = bool(TRANSPOSED) ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      if (!bool(TRANSPOSED)) pixel += cursor[axis] * stride;
      stride *= arg_input(axis);
      line = outer;
    }
    cursor.w += (pixel + line * stride) * arg_pitch(side);
#endif
  }
  return cursor;
}

// Finds the chunk in the slice that begins at `depth`. False means zeros, and an index that must not be read.
bool find_chunk(Tile tile, ivec4 cursor, int side, int fetch, int depth, out int index) {
  if (ALONG(side) == 0) {
    index = cursor.w + depth * arg_pitch(side);
    return depth + slice_row(side, fetch) < tile.end_depth;
  }
  bool inside = depth + slice_column(side) * LANES < tile.end_depth;
  index = cursor.w + divide_by_constant(depth, LANES);
#if AXES
  if (PATCHES(side) == 0) return inside;
  int chunk = divide_by_constant(depth, LANES) + slice_column(side);
  int tap = over_tap_chunks(chunk);
  int offset = chunk - tap * arg_tap_chunks;
  int stride = arg_pitch(side);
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
