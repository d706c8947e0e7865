// The scales and zero points of weights that are quantised in blocks along K. A weight is (code - zero) * scale.
//
// From the host:
//   WEIGHT_BITS      of a code: 2, 4 or 8
//   CHUNK_WEIGHTS    codes in one load, which share their scale
//   ZERO_POINTS      0 if they are the middle code, 1 if they are packed as codes are, 2 if they are floats
//   SCALES_TYPE, ZERO_POINTS_TYPE, C_MATRIX_TYPE  of those buffers
//   arg_blocks, arg_block_shift  blocks in a column of B; log2 of the codes in one
//   arg_zero_pitch   bytes or floats from one column's zero points to the next

#define CODE_MASK ((1u << WEIGHT_BITS) - 1u)
#define WORD_WEIGHTS (32 / WEIGHT_BITS)
#define CODE_BYTES (CHUNK_WEIGHTS * WEIGHT_BITS / 8)
#define MIDDLE_CODE (1u << (WEIGHT_BITS - 1))
#define ZERO_VALUE(bits) (ZERO_POINTS == 2 ? VALUE(bits) : to_real(bits))

// Some codes, with the bits of their scale and zero point.
RECORD(Coded) {
  uint4 codes;
  uint scale;
  uint zero;
};

INLINE Coded no_weights() {
  Coded coded;
  coded.codes = NO_CHUNK;
  coded.scale = 0u;
  coded.zero = ZERO_POINTS == 2 ? 0u : MIDDLE_CODE;
  return coded;
}

// In these, `k` is that of one of the codes.
INLINE int scale_index(CONTEXT int column, int k) {
  return column * arg_blocks + (k >> arg_block_shift);
}

INLINE int zero_index(CONTEXT int column, int k) {
  return column * arg_zero_pitch * (ZERO_POINTS == 1 ? 8 / WEIGHT_BITS : 1) + (k >> arg_block_shift);
}

INLINE Coded with_block(CONTEXT uint4 codes, int column, int k) {
  Coded coded = no_weights();
  coded.codes = codes;
  int scale = scale_index(PASS column, k);
  int zero = zero_index(PASS column, k);
  coded.scale = to_uint(LOAD_ELEMENT(scales, scale, INPUT_BYTES, INPUT_BYTES));
#if ZERO_POINTS == 1
  int bit = zero * WEIGHT_BITS;
  coded.zero = (to_uint(LOAD_ELEMENT(zero_points, bit >> 3, 1, 1)) >> (bit & 7)) & CODE_MASK;
#elif ZERO_POINTS == 2
  coded.zero = to_uint(LOAD_ELEMENT(zero_points, zero, INPUT_BYTES, INPUT_BYTES));
#endif
  return coded;
}

// The four lowest codes of a word, less a zero point. A code is put where it lies into the digits of a power of two,
// whose last place there is 1. That is much quicker than shifting and converting it.
INLINE float4 centred_codes(uint word, float zero) {
  uint upper = WEIGHT_BITS == 8 ? word >> 16 : word;
  uint4 places = WEIGHT_BITS == 8 ? make_uint4(0u, 8u, 0u, 8u) : make_uint4(0u, 1u, 2u, 3u) * to_uint(WEIGHT_BITS);
  uint4 powers = (150u - places) << 23;
  uint4 masks = make_uint4(CODE_MASK, CODE_MASK, CODE_MASK, CODE_MASK) << places;
  float4 raised = as_float4((make_uint4(word, word, upper, upper) & masks) | powers);
  float4 offsets = as_float4(powers) + (ZERO_POINTS == 2 ? 0.0f : zero);
  return make_float4(exactly(raised.x - exactly(offsets.x)), exactly(raised.y - exactly(offsets.y)),
                     exactly(raised.z - exactly(offsets.z)), exactly(raised.w - exactly(offsets.w))) -
         (ZERO_POINTS == 2 ? zero : 0.0f);
}

// For tensorop 0.3
