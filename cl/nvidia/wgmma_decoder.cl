// gemm_wgmma's loader for a B that is quantised in blocks. Neighbouring work items load neighbouring chunks
// of codes, one K tile ahead, and store the weights as a K-major tile.

#include "decoding.cl"

#define ROW_CHUNKS (TILE_K / CHUNK_WEIGHTS)
#define CHUNK_ROWS (WARPGROUP / ROW_CHUNKS)
#define CODED_CHUNKS ((TILE_N + CHUNK_ROWS - 1) / CHUNK_ROWS)

INLINE uint coded_row(int i) {
  return (uint)get_local_id(0) % WARPGROUP / ROW_CHUNKS + i * CHUNK_ROWS;
}

INLINE uint coded_k(void) {
  return (uint)get_local_id(0) % ROW_CHUNKS * CHUNK_WEIGHTS;
}

// Columns and K tiles beyond the last repeat it.
INLINE void read_coded(CONTEXT Coded* coded, Tile tile, int first_k) {
  const int pitch = arg_blocks << arg_block_shift;
  const int k = min(first_k + (int)coded_k(), pitch - CHUNK_WEIGHTS);
  UNROLL for (int i = 0; i < CODED_CHUNKS; ++i) {
    const int column = min(tile.column + min((int)coded_row(i), TILE_N - 1), arg_count(ROWS(B)) - 1);
    global const uchar* codes = b + (uint)(column * pitch + k) / (8 / WEIGHT_BITS);
    coded[i] = with_block(PASS load_chunk(codes, 0, CODE_BYTES), column, k);
    // A K tile has only a sector or two of each column, and memory is quick only with longer runs.
    enum { ahead = 128 * 8 / WEIGHT_BITS };
    if (k % ahead == 0 && k + ahead < pitch) prefetch_to_l2(codes + 128);
  }
}

INLINE void store_decoded(CONTEXT Coded* coded, int first_k, uint stage) {
  UNROLL for (int i = 0; i < CODED_CHUNKS; ++i) {
    if ((i + 1) * CHUNK_ROWS > TILE_N && coded_row(i) >= TILE_N) continue;
    if (first_k + coded_k() >= arg_count(COLUMNS(B))) coded[i].scale = 0;
    UNROLL for (int first = 0; first < CHUNK_WEIGHTS; first += 8) {
      uint words[4];
      UNROLL for (int j = 0; j < 4; ++j) {
        const int word = (first + 2 * j) / WORD_WEIGHTS;
        const int place = (first + 2 * j) % WORD_WEIGHTS;
        const int pair = place % (WORD_WEIGHTS / 2);
        words[j] = same_halves(decoded_pair(coded[i], word, pair), decoded_pair(coded[i], word, pair + 1),
                               place != pair);
      }
      store_local(stage + stage_offset(B, coded_row(0), coded_k() + first) + i * CHUNK_ROWS * 2 * TILE_K,
                  (uint4)(words[0], words[1], words[2], words[3]), 16);
    }
  }
}

// For tensorop 0.3
