// Which tile of the output a group has, and which chunks of LANES elements its work items fetch for it.
//
// A factor has lines (a's rows, b's columns) and a depth. A slice of it is TILE_DEPTH deep, and is a grid of
// chunks: with ALONG(side) a row of that grid is one line, and otherwise one depth. With PATCHES(side) a line
// is what a window covers along AXES axes of channels-last images; with TRANSPOSED, what spreads to a pixel.

#include "product_output.cl"

#define LINES(side) ((side) == A ? TILE_ROWS : TILE_COLUMNS)
#define SLICE_CHUNKS(side) (LINES(side) * TILE_DEPTH / LANES)
#define SLICE_WIDTH(side) ((ALONG(side) != 0 ? TILE_DEPTH : LINES(side)) / LANES)
#define FETCHES(side) ((SLICE_CHUNKS(side) + GROUP_SIZE - 1) / GROUP_SIZE)
#define MOST_FETCHES (FETCHES(A) > FETCHES(B) ? FETCHES(A) : FETCHES(B))

#ifndef AXES
#define AXES 0
#endif

typedef struct {
  int4 starts;
  int part;
  int row;
  int column;
  int first_depth;
  int end_depth;
} Tile;

INLINE Tile own_tile(Arguments args) {
  Tile tile;
  tile.part = over_tiles((int)get_group_id(0));
  const int in_part = get_group_id(0) - tile.part * arg_tiles;
  const int matrix = over_matrix_tiles(in_part);
  const int in_matrix = in_part - matrix * arg_matrix_tiles;
  const int band = over_band_tiles(in_matrix);
  const uint in_band = in_matrix - band * arg_band_tiles;
  const uint height = min(BAND_ROWS, arg_row_tiles - band * BAND_ROWS);
  tile.starts = batch_starts(matrix, args);
  tile.row = (band * BAND_ROWS + in_band % height) * TILE_ROWS;
  tile.column = in_band / height * TILE_COLUMNS;
  tile.first_depth = (arg_first_part + tile.part) * arg_part_length;
  tile.end_depth = min(tile.first_depth + arg_part_length, arg_depth);
  return tile;
}

// The place in a slice's grid of one of this work item's chunks.
INLINE int slice_row(int side, int fetch) {
  return (uint)get_local_id(0) / SLICE_WIDTH(side) + fetch * (GROUP_SIZE / SLICE_WIDTH(side));
}

INLINE int slice_column(int side) {
  return (uint)get_local_id(0) % SLICE_WIDTH(side);
}

// Whether a chunk is of lines that the factor has. The sums of any others are never stored.
INLINE bool has_line(Tile tile, int side, int fetch, Arguments args) {
  const int left = side == A ? arg_rows - tile.row : arg_columns - tile.column;
  return (ALONG(side) ? slice_row(side, fetch) : slice_column(side) * LANES) < left;
}

// False only where a slice has fewer chunks than the group has work items.
INLINE bool fetches(int side) {
  return SLICE_CHUNKS(side) >= GROUP_SIZE || get_local_id(0) < SLICE_CHUNKS(side);
}

// What is the same for one of a work item's chunks at every depth.
typedef struct {
  uint start;
  int corner[AXES + 1];  // Of a patch.
} Cursor;

INLINE Cursor make_cursor(Tile tile, int side, int fetch, Arguments args) {
  const int first_line = side == A ? tile.row : tile.column;
  int line = first_line + slice_row(side, fetch);
  Cursor cursor;
  cursor.start = (uint)(side == A ? tile.starts.x : tile.starts.y) / LANES;
  if (!ALONG(side)) {
    cursor.start +=
        (uint)first_line / LANES + slice_column(side) + (uint)slice_row(side, fetch) * arg_pitch(side);
  } else if (!PATCHES(side)) {
    cursor.start += (uint)line * arg_pitch(side) + slice_column(side);
  } else {
#if AXES
    uint pixel = 0;
    uint stride = 1;
    UNROLL for (int axis = AXES - 1; axis >= 0; --axis) {
      const int outer = over_output(axis, line);
      const int place = line - outer * arg_output(axis);
      cursor.corner[axis] = TRANSPOSED ? place + arg_pad(axis) : place * arg_stride(axis) - arg_pad(axis);
      if (!TRANSPOSED) pixel += cursor.corner[axis] * stride;
      stride *= arg_input(axis);
      line = outer;
    }
    cursor.start += (pixel + line * stride) * arg_pitch(side);
#endif
  }
  return cursor;
}

// Finds the chunk in the slice that begins at `depth`. False means zeros, and an index that must not be read.
INLINE bool find_chunk(Tile tile, Cursor cursor, int side, int fetch, int depth, uint* index,
                       Arguments args) {
  if (!ALONG(side)) {
    *index = cursor.start + (uint)depth * arg_pitch(side);
    return has_line(tile, side, fetch, args) & (depth + slice_row(side, fetch) < tile.end_depth);
  }
  bool inside = has_line(tile, side, fetch, args) & (depth + slice_column(side) * LANES < tile.end_depth);
  *index = cursor.start + (uint)depth / LANES;
#if AXES
  if (!PATCHES(side)) return inside;
  const int chunk = (uint)depth / LANES + slice_column(side);
  int tap = over_tap_chunks(chunk);
  uint offset = chunk - tap * arg_tap_chunks;
  uint stride = arg_pitch(side);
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
