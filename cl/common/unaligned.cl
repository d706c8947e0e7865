// Reads a span of bytes from any element's address with aligned 16-byte loads, and shifts them into place.
//
// From the host:
//   INPUT_BYTES, SPAN_BYTES  the size of an element, and of the span
//   SKEW                     the address's distance in bytes from an aligned one, or -1 if that varies

#define SPAN_WORDS ((SPAN_BYTES + 3) / 4)
#define SPAN_VECTORS ((SPAN_BYTES + (SKEW < 0 ? 16 - INPUT_BYTES : SKEW) + 15) / 16)

// The four bytes that begin `bits` into `low`.
INLINE uint funnel(uint low, uint high, int bits) {
  return (low >> bits) | (high << 1 << (31 - bits));
}

// Moves `words`, which are `count` + 4 long, down by up to 15 bytes. Selects keep them in registers.
INLINE void shift_down(uint* words, int count, int bytes) {
  UNROLL for (int i = 0; i < count + 2; ++i) words[i] = bytes & 8 ? words[i + 2] : words[i];
  UNROLL for (int i = 0; i < count + 1; ++i) words[i] = bytes & 4 ? words[i + 1] : words[i];
  if (INPUT_BYTES == 4) return;
  UNROLL for (int i = 0; i < count; ++i) words[i] = funnel(words[i], words[i + 1], (bytes & 3) * 8);
}

// Fills the start of `words`, which are SPAN_WORDS + 4 long. What lies outside the input is arbitrary.
INLINE void load_span(global const void* input, int first, int last_vector, uint* words) {
  const int vector = first >> LANE_SHIFT(INPUT_BYTES);
  uint4 loaded[SPAN_VECTORS];
  UNROLL for (int i = 0; i < SPAN_VECTORS; ++i) {
    loaded[i] = load_chunk(input, clamp(vector + i, 0, last_vector), 16);
  }
  UNROLL for (int i = 0; i < SPAN_WORDS + 4; ++i) {
    words[i] = i < 4 * SPAN_VECTORS ? word_of(loaded[i / 4], i % 4) : 0;
  }
  shift_down(words, SPAN_WORDS, SKEW < 0 ? (first & (16 / INPUT_BYTES - 1)) * INPUT_BYTES : SKEW);
}

// For tensorop 0.3
