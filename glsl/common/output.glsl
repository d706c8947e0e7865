// Stores to a kernel's output, in aligned chunks.
//
// From the host:
//   OUTPUT_BYTES               the size of an element
//   OUTPUT_CHUNK, OUTPUT_UNIT  the bytes of one store, and their type

#define OUTPUT_LANES (OUTPUT_CHUNK / OUTPUT_BYTES)

layout(std430, binding = 0) buffer Output {
  OUTPUT_UNIT output_units[];
};

// Nothing narrower than a word can be stored, and the rest of the word may be another invocation's.
#define STORE_MASKED(word, bits, mask) \
  if (mask == 0xffffffffu) {           \
    word = bits;                       \
  } else if (mask != 0u) {             \
    atomicAnd(word, ~mask);            \
    atomicOr(word, bits & mask);       \
  }

// The bits of one word of a chunk that belong to the lanes before `end`.
uint lanes_before(int end, int word) {
  int bits = clamp(clamp(end, 0, OUTPUT_LANES) * OUTPUT_BYTES - 4 * word, 0, 4) * 8;
  return bits == 32 ? 0xffffffffu : (1u << bits) - 1u;
}

void store_words(int index, uvec4 chunk, int from, int to) {
  uvec4 mask;
  for (int word = 0; word < 4; ++word) mask[word] = lanes_before(to, word) & ~lanes_before(from, word);
#if OUTPUT_CHUNK <= 4
  int unit = unit_of(index, OUTPUT_CHUNK);
  uint bits = chunk.x << bit_in_unit(index, OUTPUT_CHUNK);
  mask.x <<= bit_in_unit(index, OUTPUT_CHUNK);
  STORE_MASKED(output_units[unit], bits, mask.x)
#else
  STORE_MASKED(output_units[index].x, chunk.x, mask.x)
  STORE_MASKED(output_units[index].y, chunk.y, mask.y)
#endif
#if OUTPUT_CHUNK == 16
  STORE_MASKED(output_units[index].z, chunk.z, mask.z)
  STORE_MASKED(output_units[index].w, chunk.w, mask.w)
#endif
}

void store_chunk(int index, uvec4 chunk) {
#if OUTPUT_CHUNK >= 4
  output_units[index] = OUTPUT_UNIT(chunk);
#else
  store_words(index, chunk, 0, OUTPUT_LANES);
#endif
}

// Stores the lanes from `from` up to `to`, which may lie beyond the chunk, and leaves the others as they are.
void store_lanes(int index, uvec4 chunk, int from, int to) {
  if (from <= 0 && to >= OUTPUT_LANES) {
    store_chunk(index, chunk);
  } else {
    store_words(index, chunk, from, to);
  }
}

// For tensorop 0.3
