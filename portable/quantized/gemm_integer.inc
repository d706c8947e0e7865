// A tiled GEMM of 8-bit integers for any device. A group computes a tile of TILE_M x 64 outputs, 64 of K at a time
// through local memory, and a work item a thread tile of THREAD_M x 4. A word holds four neighbours along K, which
// one dot-product instruction takes where the driver has it.
//
//                        B: 16 words x 64
//                        +--------------+
//     A: TILE_M x  +--+  |  ####        |   # the thread tile
//        16 words  |  |  |  ####        |
//                  +--+  +--------------+
//
// From the host:
//   THREAD_M  4 or 8

#include "elements.inc"
#include "integer_operands.inc"

#define B_START (16 * TILE_M)
#define ONES 0x01010101u

#if defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define DOT(a, a_type, b, b_type)                                                        \
  to_uint(IS_SIGNED(a_type) ? (IS_SIGNED(b_type) ? dot_4x8packed_ss_int(a, b) : dot_4x8packed_su_int(a, b)) \
                            : (IS_SIGNED(b_type) ? dot_4x8packed_us_int(a, b) : to_int(dot_4x8packed_uu_uint(a, b))))
#elif defined(DOT_PRODUCTS)
// By SPIR-V's numbers for OpSDot, OpUDot and OpSUDot, since older compilers have no names for them.
#define DOT_INSTRUCTION(number) spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018], id = number)
DOT_INSTRUCTION(4450) uint signed_dot(uint a, uint b, spirv_literal int format);
DOT_INSTRUCTION(4451) uint unsigned_dot(uint a, uint b, spirv_literal int format);
DOT_INSTRUCTION(4452) uint mixed_dot(uint with_sign, uint without, spirv_literal int format);
#define DOT(a, a_type, b, b_type)                                                     \
  (IS_SIGNED(a_type) ? (IS_SIGNED(b_type) ? signed_dot(a, b, 0) : mixed_dot(a, b, 0)) \
                     : (IS_SIGNED(b_type) ? mixed_dot(b, a, 0) : unsigned_dot(a, b, 0)))
#elif defined(cl_arm_integer_dot_product_int8) && !defined(__SPIR__) && A_TYPE == B_TYPE
// For SPIR, Clang claims every extension that it knows.
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define DOT(a, a_type, b, b_type) \
  (IS_SIGNED(a_type) ? to_uint(arm_dot(as_char4(a), as_char4(b))) : arm_dot(as_uchar4(a), as_uchar4(b)))
#endif

INLINE uint4 dot_products(uint left, uint4 right) {
#if defined(DOT)
  return make_uint4(DOT(left, A_TYPE, right.x, B_TYPE), DOT(left, A_TYPE, right.y, B_TYPE),
                    DOT(left, A_TYPE, right.z, B_TYPE), DOT(left, A_TYPE, right.w, B_TYPE));
#else
  uint4 sums = NO_CHUNK;
  UNROLL for (int shift = 0; shift < 32; shift += 8) {
    uint4 bytes = right >> to_uint(shift) & 255u;
    sums += extended_byte(left >> shift & 255u, A_TYPE) * (IS_SIGNED(B_TYPE) ? (bytes ^ 128u) - 128u : bytes);
  }
  return sums;
#endif
}

// Local memory has a row for each word along K.
INLINE void stage_k_tile(CONTEXT Tile tile, int k, int item) {
  UNROLL for (int i = 0; i < 4 * TILE_M; i += GROUP_SIZE) {
    int row = (i + item) >> 2;
    int index = a_chunk(PASS tile, row, k + 16 * (item & 3));
    uint4 chunk = k + 16 * (item & 3) < tile.k_end ? LOAD(a, index, 16) : NO_CHUNK;
    UNROLL for (int j = 0; j < 4; ++j) scratch[(4 * (item & 3) + j) * TILE_M + row] = word_of(chunk, j);
  }
  UNROLL for (int i = 0; i < 256; i += GROUP_SIZE) {
#if B_K_MAJOR
    int column = (i + item) >> 2;
    int index = b_chunk(PASS tile, column, k + 16 * (item & 3));
    uint4 chunk = k + 16 * (item & 3) < tile.k_end ? LOAD(b, index, 16) : NO_CHUNK;
    UNROLL for (int j = 0; j < 4; ++j) scratch[B_START + (4 * (item & 3) + j) * 64 + column] = word_of(chunk, j);
#else
    // Transposes a block of 4 x 4 bytes.
    uint4 columns = NO_CHUNK;
    UNROLL for (int j = 0; j < 4; ++j) {
      int line = k + 4 * ((i + item) >> 4) + j;
      uint word = line < tile.k_end ? b[4 * b_chunk(PASS tile, 4 * (item & 15), line) + (item & 3)] : 0u;
      columns |= (make_uint4(word, word >> 8, word >> 16, word >> 24) & 255u) << to_uint(8 * j);
    }
    SET_LOCAL_CHUNK(B_START / 4 + i + item, columns);
#endif
  }
}

INLINE void work(CONTEXT int group, int item) {
  Tile tile = group_tile(PASS group);
  int x = item & 15;
  int top = (item >> 4) * THREAD_M;
  uint4 sums[THREAD_M];
  uint a_sums[THREAD_M];
  uint4 b_sums = NO_CHUNK;
  UNROLL for (int r = 0; r < THREAD_M; ++r) {
    sums[r] = NO_CHUNK;
    a_sums[r] = 0u;
  }
  // The GEMM main loop.
  for (int k = tile.k_begin; k < tile.k_end; k += 64) {
    stage_k_tile(PASS tile, k, item);
    SYNCHRONIZE();
    for (int word = 0; word < 16; ++word) {
      uint4 right = LOCAL_CHUNK(B_START / 4 + 16 * word + x);
      b_sums += dot_products(ONES, right);
      UNROLL for (int r = 0; r < THREAD_M; r += 4) {
        uint4 left = LOCAL_CHUNK((word * TILE_M + top + r) >> 2);
        UNROLL for (int i = 0; i < 4; ++i) {
          sums[r + i] += dot_products(word_of(left, i), right);
          a_sums[r + i] += dot_products(word_of(left, i), ALL_FOUR(ONES)).x;
        }
      }
    }
    SYNCHRONIZE();
  }
  UNROLL for (int r = 0; r < THREAD_M; ++r) {
    int row = tile.row + top + r;
    int column = tile.column + 4 * x;
    store_four(PASS tile.split, tile.matrix, row, column,
               less_zero_points(PASS tile.matrix, row, column, sums[r], a_sums[r], b_sums, tile.k_end - tile.k_begin));
  }
}

// For tensorop 0.3
