// The products of attention_matrices. Both factors are staged as 64 rows of 8 chunks: the left one in the place of
// the weights, which the result then takes.

#include "matrices.glsl"

#define FACTOR_PITCH 9
#define STRIPS ((64 / MATRIX_M + SUBGROUPS - 1) / SUBGROUPS)
// It keeps small weights from f16's subnormals.
#define WEIGHT_GAIN 32768.0f
#define CHUNK_OF(words, index, count) either((count) > 0, LOAD(words, ((count) > 0 ? (index) >> 3 : 0), 16), NO_CHUNK)

SumMatrix products[STRIPS][64 / MATRIX_N];

// A work item's four keys are neighbours among the staged ones.
int staged_key(Keys keys, int first_key, int line) {
  return min(first_key + (line >> 2) + 16 * (line & 3), keys.end - 1);
}

int first_in_strip(int strip) {
  return (strip * SUBGROUPS + int(gl_SubgroupID)) * MATRIX_M;
}

void clear_products() {
  UNROLL for (int i = 0; i < STRIPS * 64 / MATRIX_N; ++i) products[i / (64 / MATRIX_N)][i % (64 / MATRIX_N)] = SumMatrix(0.0);
}

void multiply_staged(bool right_is_transposed) {
  SYNCHRONIZE();
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    if (SUBGROUPS * MATRIX_M > 64 && first_in_strip(strip) >= 64) break;
    UNROLL for (int k = 0; k < 64; k += MATRIX_K) {
      LeftMatrix left;
      load_matrix(left, fours, uint(first_in_strip(strip) * FACTOR_PITCH + k / 8), FACTOR_PITCH, MATRIX_ORDER(false));
      UNROLL for (int n = 0; n < 64; n += MATRIX_N) {
        RightMatrix right;
        if (right_is_transposed) {
          load_matrix(right, fours, uint(STAGE + n * FACTOR_PITCH + k / 8), FACTOR_PITCH, MATRIX_ORDER(true));
        } else {
          load_matrix(right, fours, uint(STAGE + k * FACTOR_PITCH + n / 8), FACTOR_PITCH, MATRIX_ORDER(false));
        }
        products[strip][n / MATRIX_N] = multiply_add_matrices(left, right, products[strip][n / MATRIX_N]);
      }
    }
  }
}

void share_products() {
  SYNCHRONIZE();
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    if (SUBGROUPS * MATRIX_M > 64 && first_in_strip(strip) >= 64) break;
    UNROLL for (int n = 0; n < 64; n += MATRIX_N)
      store_matrix(products[strip][n / MATRIX_N], fours, uint(first_in_strip(strip) * WEIGHTS_PITCH + n / 4), WEIGHTS_PITCH, MATRIX_ORDER(false));
  }
  SYNCHRONIZE();
}

void score_on_matrices(Task task, Keys keys, int first_key, int item, out Real scores[4 * THREAD_ROWS]) {
  clear_products();
  for (int first = 0; first < arg_head_size; first += 64) {
    int start = first + 8 * (item & 7);
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < 64; i += GROUP_SIZE / 8) {
      int line = i + (item >> 3);
      Row row = row_of(task, line);
      int query = STRIDED(arg_q_stride, task.sequence, row.head, row.query) + start;
      int key = STRIDED(arg_k_stride, task.sequence, task.kv_head, staged_key(keys, first_key, line)) + start;
      fours[line * FACTOR_PITCH + (item & 7)] = CHUNK_OF(q, query, arg_head_size - start);
      fours[STAGE + line * FACTOR_PITCH + (item & 7)] = CHUNK_OF(k, key, arg_head_size - start);
    }
    multiply_staged(true);
  }
  share_products();
  UNROLL for (int i = 0; i < 4 * THREAD_ROWS; ++i)
    scores[i] = FOUR_AT(((item >> 4) * THREAD_ROWS + i / 4) * WEIGHTS_PITCH + (item & 15))[i % 4];
}

void add_values_on_matrices(Task task, Keys keys, int first_key, int item, Real weights[4 * THREAD_ROWS],
                            inout Real4 sums[THREAD_ROWS * BLOCKS]) {
  int x = item & 15;
  int top = (item >> 4) * THREAD_ROWS;
  UNROLL for (int block = 0; block < BLOCKS; ++block) {
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < 4 * THREAD_ROWS; i += 2) {
      fours[(top + i / 4) * FACTOR_PITCH + (x >> 1)][2 * (x & 1) + i % 4 / 2] =
          f16_bits(weights[i] * WEIGHT_GAIN) | f16_bits(weights[i + 1] * WEIGHT_GAIN) << 16;
    }
    int start = task.value_tile * TILE_VALUES + 64 * block + 8 * (item & 7);
    UNROLL for (int i = 0; i < 64; i += GROUP_SIZE / 8) {
      int line = i + (item >> 3);
      int value = STRIDED(arg_v_stride, task.sequence, task.kv_head, staged_key(keys, first_key, line)) + start;
      fours[STAGE + line * FACTOR_PITCH + (item & 7)] = CHUNK_OF(v, value, arg_value_size - start);
    }
    clear_products();
    multiply_staged(false);
    share_products();
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) sums[r * BLOCKS + block] += FOUR_AT((top + r) * WEIGHTS_PITCH + x) * (1.0f / WEIGHT_GAIN);
  }
}

// For tensorop 0.3
