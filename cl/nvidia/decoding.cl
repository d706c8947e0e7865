// Brings the codes of block_weights.inc to local memory, and turns them into pairs of 16-bit floats for the
// tensor cores. A slot holds one chunk of a column's codes, and the whole words in which its scale and zero
// point lie.
//
// The kernel defines SLOTS, their number from the start of `scratch` on.
//
// From the host:
//   BFLOAT     1 for bf16, 0 for f16
//   arg_pitch  chunks from one column to the next

#include "block_weights.inc"
#include "warp_operations.cl"

// With so few bits, a code fits the digits of a power of two whose last place is 1.
#define DECODES_IN_PAIRS (ZERO_POINTS != 2 && (WEIGHT_BITS < 8 || !BFLOAT))
// An f16 has the digits for a whole byte, so a code may stay where it is in that, under a smaller power.
#define PLACES (DECODES_IN_PAIRS && !BFLOAT ? 8 : 1)
#define TWICE(bits) ((bits)*0x10001u)
#define POWER (BFLOAT ? 0x4300u : 0x6400u)
#define SIGN 0x8000u

#define ZEROS_IN_WORD (ZERO_POINTS == 1 ? WORD_WEIGHTS : 2)
#define CODES_IN(slot) ((local uint*)scratch + (slot) * (CODE_BYTES / 4))
#define SCALE_IN(slot) (CODES_IN(SLOTS) + (slot))
#define ZERO_IN(slot) (SCALE_IN(SLOTS) + (slot))
#define AFTER_SLOTS ZERO_IN(ZERO_POINTS > 0 ? SLOTS : 0)

// From the end on, the weights are zeros.
INLINE void copy_to_slot(CONTEXT int slot, int column, int wanted, int end) {
  const int chunk = min(wanted, end - 1);
  copy_bytes_async(CODES_IN(slot), b_matrix + (uint)(column * arg_pitch + chunk), CODE_BYTES, wanted < end);
  const uint scale = scale_index(PASS column, chunk * CHUNK_WEIGHTS);
  copy_bytes_async(SCALE_IN(slot), (global const uint*)scales + scale / 2, 4, wanted < end);
#if ZERO_POINTS > 0
  const uint zero = zero_index(PASS column, chunk * CHUNK_WEIGHTS);
  copy_bytes_async(ZERO_IN(slot), (global const uint*)zero_points + zero / ZEROS_IN_WORD, 4, wanted < end);
#endif
}

INLINE Coded in_slot(CONTEXT int slot, int column, int chunk) {
  Coded coded = no_weights();
  if (CODE_BYTES == 16) coded.codes = *(local const uint4*)CODES_IN(slot);
  if (CODE_BYTES == 8) coded.codes.xy = *(local const uint2*)CODES_IN(slot);
  if (CODE_BYTES == 4) coded.codes.x = *CODES_IN(slot);
  coded.scale = ((local const ushort*)SCALE_IN(slot))[scale_index(PASS column, chunk * CHUNK_WEIGHTS) & 1];
  const uint zero = (uint)zero_index(PASS column, chunk * CHUNK_WEIGHTS) % ZEROS_IN_WORD;
  if (ZERO_POINTS == 1) coded.zero = *ZERO_IN(slot) >> (zero * WEIGHT_BITS) & CODE_MASK;
  if (ZERO_POINTS == 2) coded.zero = ((local const ushort*)ZERO_IN(slot))[zero];
  return coded;
}

INLINE float short_value(uint bits) {
  return BFLOAT ? as_float(bits << 16) : f16_value(bits);
}

// The weights of the codes at bit `place` of each half of a word, where place < PLACES. Each is rounded once.
INLINE uint decoded(Coded coded, uint codes, int place) {
  if (DECODES_IN_PAIRS) {
    const uint power = POWER - (place << 10);
    const uint raised = masked_into(codes, TWICE(CODE_MASK << place), TWICE(power));
    const uint centred =
        fma_pairs(raised, TWICE(BFLOAT ? 0x3f80u : 0x3c00u), TWICE(SIGN + power + (coded.zero << place)));
    return fma_pairs(centred, TWICE(coded.scale), TWICE(SIGN));
  }
  const float zero = ZERO_POINTS == 2 ? short_value(coded.zero) : (float)coded.zero;
  const float low = as_float(0x4b000000u | (codes & CODE_MASK)) - 0x1p23f;
  const float high = as_float(0x4b000000u | (codes >> 16 & CODE_MASK)) - 0x1p23f;
  return packed_pair((low - zero) * short_value(coded.scale), (high - zero) * short_value(coded.scale));
}

// For tensorop 0.3
