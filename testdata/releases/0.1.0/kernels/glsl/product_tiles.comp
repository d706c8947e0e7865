// A tile of a matrix product, through shared memory. An invocation sums OWN_ROWS x OWN_COLUMNS outputs, in
// blocks of 4 x 4 that are spread evenly over the tile. While one slice is summed, the next waits in
// registers.
//
// A slice is held as blocks of four lines by four depths, each four chunks as they were read: so a chunk is
// a line of its block with ALONG, and otherwise a depth.

#include "product_factors.glsl"

#define ACROSS (TILE_COLUMNS / OWN_COLUMNS)
#define DOWN (TILE_ROWS / OWN_ROWS)
// One more in a row spreads the stores over the banks.
#define PITCH(side) (LINES(side) / 4 + 1)
#define SLICE_START(side) ((side) == A ? 0 : TILE_DEPTH * PITCH(A))
#define STAGE_CHUNKS (TILE_DEPTH * (PITCH(A) + PITCH(B)))

shared vec4 stages[2 * STAGE_CHUNKS];

vec4 converted(A_UNIT stored) {
#if INPUT_BYTES == 2
  return vec4(VALUE(stored.x & 0xffffu), VALUE(stored.x >> 16), VALUE(stored.y & 0xffffu),
              VALUE(stored.y >> 16));
#else
  return uintBitsToFloat(stored);
#endif
}

void fetch_slice(Tile tile, ivec4 cursors[MOST_FETCHES], int side, int depth,
                 inout A_UNIT waiting[MOST_FETCHES]) {
  for (int i = 0; i < FETCHES(side); ++i) {
    int index;
    waiting[i] = A_UNIT(0u);
    if (find_chunk(tile, cursors[i], side, i, depth, index) && fetches(side)) {
      waiting[i] = side == A ? a_units[index] : b_units[index];
    }
  }
}

void store_slice(int stage, int side, A_UNIT waiting[MOST_FETCHES]) {
  for (int i = 0; i < FETCHES(side); ++i) {
    int row = slice_row(side, i);
    int column = slice_column(side);
    int place =
        ALONG(side) != 0 ? (column * 4 + (row & 3)) * PITCH(side) + (row >> 2) : row * PITCH(side) + column;
    if (fetches(side)) stages[stage + SLICE_START(side) + place] = converted(waiting[i]);
  }
}

// A block whose columns are its depths.
mat4 load_block(int stage, int side, int first_depth, int place) {
  int at = stage + SLICE_START(side) + first_depth * PITCH(side) + place;
  mat4 block =
      mat4(stages[at], stages[at + PITCH(side)], stages[at + 2 * PITCH(side)], stages[at + 3 * PITCH(side)]);
  return ALONG(side) != 0 ? transpose(block) : block;
}

// Each column of a block of sums is a row of the output.
void add_depth(inout mat4 sums, vec4 a, vec4 b) {
  sums[0] += a.x * b;
  sums[1] += a.y * b;
  sums[2] += a.z * b;
  sums[3] += a.w * b;
}

void main() {
  Tile tile = own_tile();
  int x = local_id() & (ACROSS - 1);
  int y = divide_by_constant(local_id(), ACROSS);
  ivec4 a_cursors[MOST_FETCHES];
  ivec4 b_cursors[MOST_FETCHES];
  A_UNIT a_waiting[MOST_FETCHES];
  A_UNIT b_waiting[MOST_FETCHES];
  for (int i = 0; i < MOST_FETCHES; ++i) {
    a_cursors[i] = make_cursor(tile, A, i);
    b_cursors[i] = make_cursor(tile, B, i);
    a_waiting[i] = b_waiting[i] = A_UNIT(0u);
  }
  const int blocks_down = OWN_ROWS / 4;
  const int blocks_across = OWN_COLUMNS / 4;
  mat4 sums[blocks_down * blocks_across];
  for (int i = 0; i < blocks_down * blocks_across; ++i) sums[i] = mat4(0.0);

  fetch_slice(tile, a_cursors, A, tile.first_depth, a_waiting);
  fetch_slice(tile, b_cursors, B, tile.first_depth, b_waiting);
  int stage = 0;
  for (int depth = tile.first_depth; depth < tile.end_depth; depth += TILE_DEPTH) {
    store_slice(stage, A, a_waiting);
    store_slice(stage, B, b_waiting);
    fetch_slice(tile, a_cursors, A, depth + TILE_DEPTH, a_waiting);
    fetch_slice(tile, b_cursors, B, depth + TILE_DEPTH, b_waiting);
    SYNCHRONIZE();
    for (int first = 0; first < TILE_DEPTH; first += 4) {
      mat4 a[blocks_down];
      mat4 b[blocks_across];
      for (int i = 0; i < blocks_down; ++i) a[i] = load_block(stage, A, first, y + i * DOWN);
      for (int i = 0; i < blocks_across; ++i) b[i] = load_block(stage, B, first, x + i * ACROSS);
      for (int k = 0; k < 4; ++k) {
        for (int i = 0; i < blocks_down * blocks_across; ++i) {
          add_depth(sums[i], a[i / blocks_across][k], b[i % blocks_across][k]);
        }
      }
    }
    stage = STAGE_CHUNKS - stage;
  }

  for (int row = 0; row < OWN_ROWS; ++row) {
    for (int i = 0; i < OWN_COLUMNS; i += OUTPUT_LANES) {
      float chunk[OUTPUT_LANES];
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        chunk[lane] = sums[row / 4 * blocks_across + i / 4][row % 4][i % 4 + lane];
      }
      store_sums(tile.starts, tile.part, tile.row + (y + row / 4 * DOWN) * 4 + row % 4,
                 tile.column + (x + i / 4 * ACROSS) * 4 + i % 4, chunk);
    }
  }
}
