// Which output tile and which range of K a group of an integer GEMM has, and where its operands' chunks lie.
// A is K-major. Rows in memory are whole chunks, which zeros fill up.
//
// From the host:
//   A_TYPE, B_TYPE, B_K_MAJOR       the operands' types; 1 if neighbours along K are neighbours in B's memory
//   TILE_M, TILE_N                  a group's output tile
//   arg_k, arg_split_length, arg_splits  K, and for split-K the length of one part and their number
//   arg_a_matrices, arg_b_matrices  matrix m of the output takes each operand's matrix m % that
//   arg_a_pitch, arg_b_pitch        chunks in a row in memory
//   arg_strip_rows, arg_strips, arg_n_tiles  the tile swizzle: groups go down a strip of rows before they go across

#include "integer_epilogue.inc"

RECORD(Tile) {
  int matrix;
  int split;
  int row;
  int column;
  int k_begin;
  int k_end;
  int a_start;  // Of the matrix, in chunks.
  int b_start;
};

INLINE Tile group_tile(CONTEXT int group) {
  Tile tile;
  int line = over_strip_rows(group);
  int strip = over_n_tiles(line);
  int part = over_strips(strip);
  tile.matrix = over_splits(part);
  tile.split = part - tile.matrix * arg_splits;
  tile.row = ((strip - part * arg_strips - line) * arg_strip_rows + group) * TILE_M;
  tile.column = (line - strip * arg_n_tiles) * TILE_N;
  tile.k_begin = tile.split * arg_split_length;
  tile.k_end = tile.row < arg_m ? min(tile.k_begin + arg_split_length, arg_k) : tile.k_begin;
  tile.a_start = (tile.matrix - over_a_matrices(tile.matrix) * arg_a_matrices) * arg_m * arg_a_pitch;
  tile.b_start = (tile.matrix - over_b_matrices(tile.matrix) * arg_b_matrices) * (B_K_MAJOR != 0 ? arg_n : arg_k) * arg_b_pitch;
  return tile;
}

// The chunk of an operand's row, or column, that holds `k`. Those beyond the last stand for the last.
INLINE int a_chunk(CONTEXT Tile tile, int row, int k) {
  return tile.a_start + min(tile.row + row, arg_m - 1) * arg_a_pitch + (k >> 4);
}

INLINE int b_chunk(CONTEXT Tile tile, int column, int k) {
  int n = min(tile.column + column, arg_n - 1);
  return tile.b_start + (B_K_MAJOR != 0 ? n * arg_b_pitch + (k >> 4) : k * arg_b_pitch + (n >> 4));
}

// For tensorop 0.3
