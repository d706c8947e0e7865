// gemm_tiled with one stage, for a GPU with few registers. An invocation sums one block of 4 x 4, fetches one
// chunk of each operand, and holds nothing else for long: no prefetch, and the operands of one k only.

#define K_TILE_START(operand) ((operand) == A ? 0 : TILE_K * TILE_M)

// A row for each k of A, and then of B.
shared float k_tiles[TILE_K * (TILE_M + TILE_N)];

void copy_chunk(Tile tile, ivec4 cursor, int operand, int k) {
  if (!fetches(operand)) return;
  int index;
  A_UNIT stored = A_UNIT(0u);
  if (find_chunk(tile, cursor, operand, 0, k, index)) stored = operand == A ? a_units[index] : b_units[index];
  vec4 chunk = converted(stored);
  int row = k_tile_row(operand, 0);
  int column = 4 * k_tile_column(operand);
  int first = K_MAJOR(operand) != 0 ? column * TILE_MN(operand) + row : row * TILE_MN(operand) + column;
  for (int lane = 0; lane < 4; ++lane)
    k_tiles[K_TILE_START(operand) + first + lane * (K_MAJOR(operand) != 0 ? TILE_MN(operand) : 1)] = chunk[lane];
}

vec4 four_at(int first) {
  return vec4(k_tiles[first], k_tiles[first + 1], k_tiles[first + 2], k_tiles[first + 3]);
}

int own_row() {
  return 4 * divide_by_constant(local_id(), THREADS_N);
}

int own_column() {
  return 4 * (local_id() & (THREADS_N - 1));
}

void main() {
  Tile tile = group_tile();
  ivec4 a_cursor = make_cursor(tile, A, 0);
  ivec4 b_cursor = make_cursor(tile, B, 0);
  // Each column is a row of the output.
  mat4 sums = mat4(0.0);
  for (int k = tile.k_begin; k < tile.k_end; k += TILE_K) {
    copy_chunk(tile, a_cursor, A, k);
    copy_chunk(tile, b_cursor, B, k);
    SYNCHRONIZE();
    // Were it unrolled, the compiler would load several k ahead.
    for (int step_k = int(unknown_zero); step_k < TILE_K; ++step_k) {
      vec4 b = four_at(K_TILE_START(B) + step_k * TILE_N + own_column());
      vec4 a = four_at(step_k * TILE_M + own_row());
      for (int row = 0; row < 4; ++row) sums[row] += a[row] * b;
    }
    SYNCHRONIZE();
  }

  for (int row = 0; row < 4; ++row) {
    for (int i = 0; i < 4; i += OUTPUT_LANES) {
      float chunk[OUTPUT_LANES];
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) chunk[lane] = sums[row][i + lane];
      store_sums(tile.starts, tile.split, tile.row + own_row() + row, tile.column + own_column() + i, chunk);
    }
  }
}

// For tensorop 0.3
