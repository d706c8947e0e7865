// Turns the codes of block_weights.inc into pairs of 16-bit floats, for the tensor cores.

#include "block_weights.inc"
#include "warp_operations.cl"

// With so few bits, a code fits the digits of a power of two whose last place is 1.
#define DECODES_IN_PAIRS (ZERO_POINTS != 2 && (WEIGHT_BITS < 8 || !BFLOAT))
#define TWICE(bits) ((bits)*0x10001u)
#define POWER (BFLOAT ? 0x4300u : 0x6400u)
#define SIGN 0x8000u

INLINE float short_value(uint bits) {
  return BFLOAT ? as_float(bits << 16) : f16_value(bits);
}

// The weights of a word's codes i and i + WORD_WEIGHTS / 2, which lie 16 bits apart. Each is rounded once.
INLINE uint decoded_pair(Coded coded, int word, int i) {
  // An f16 has the digits for a whole byte, so a code may stay where it is in that, under a smaller power.
  const int place = DECODES_IN_PAIRS && !BFLOAT ? i * WEIGHT_BITS % 8 : 0;
  const uint codes = word_of(coded.codes, word) >> (i * WEIGHT_BITS - place);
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

// The lower halves of two words, or the upper ones.
INLINE uint same_halves(uint first, uint second, bool upper) {
  return pick_bytes(first, second, upper ? 0x7632 : 0x5410);
}

// For tensorop 0.3
