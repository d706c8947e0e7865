// Reads a span of bytes from any element's address with aligned 16-byte loads, and shifts them into place.
//
// From the host:
//   INPUT_BYTES, SPAN_BYTES  the size of an element, and of the span
//   SKEW                     the address's distance in bytes from an aligned one, or -1 if that varies

#define SPAN_WORDS ((SPAN_BYTES + 3) / 4)
#define SPAN_VECTORS ((SPAN_BYTES + (SKEW < 0 ? 16 - INPUT_BYTES : SKEW) + 15) / 16)

// Room for a span, or for what it is rearranged into, and for shifting it.
#define WORD_ROOM ((SPAN_WORDS > 12 ? SPAN_WORDS : 12) + 4)

// The four bytes that begin `bits` into `low`.
INLINE uint funnel(uint low, uint high, int bits) {
  return (low >> bits) | (high << 1 << (31 - bits));
}

// Moves `words` down by up to 15 bytes. Selects keep them in registers; the compiler drops the unused ones.
INLINE void shift_down(INOUT_ARRAY(uint, words, WORD_ROOM), int bytes) {
  UNROLL for (int i = 0; i < WORD_ROOM - 2; ++i) words[i] = (bytes & 8) != 0 ? words[i + 2] : words[i];
  UNROLL for (int i = 0; i < WORD_ROOM - 3; ++i) words[i] = (bytes & 4) != 0 ? words[i + 1] : words[i];
#if INPUT_BYTES < 4
  UNROLL for (int i = 0; i < WORD_ROOM - 4; ++i) words[i] = funnel(words[i], words[i + 1], (bytes & 3) * 8);
#endif
}

// Fills the start of `words` from the buffer `input_vectors`. What lies outside it is arbitrary.
INLINE void load_span(CONTEXT int first, int last_vector, OUT_ARRAY(uint, words, WORD_ROOM)) {
  int vector = first >> LANE_SHIFT(INPUT_BYTES);
  uint4 loaded[SPAN_VECTORS];
  UNROLL for (int i = 0; i < SPAN_VECTORS; ++i) loaded[i] = input_vectors[clamp(vector + i, 0, last_vector)];
  UNROLL for (int i = 0; i < WORD_ROOM; ++i) words[i] = word_of(loaded[min(i / 4, SPAN_VECTORS - 1)], i % 4);
  shift_down(words, SKEW < 0 ? (first & (16 / INPUT_BYTES - 1)) * INPUT_BYTES : SKEW);
}

// For tensorop 0.3
