// GLSL's stores to the buffer `output`, of whole chunks and of parts of them.
//
// From the host:
//   OUTPUT_BYTES, OUTPUT_CHUNK  the size of an element, and of one store

#define OUTPUT_LANES (OUTPUT_CHUNK / OUTPUT_BYTES)

#if defined(NARROW_STORES) && OUTPUT_BYTES < 4
void store_words(int index, uvec4 chunk, int from, int to) {
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    if (lane >= from && lane < to) {
      STORE_NARROW(output, index * OUTPUT_LANES + lane, OUTPUT_BYTES, narrow_element(chunk, lane, OUTPUT_BYTES))
    }
  }
}
#else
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
  int unit = word_at(index, OUTPUT_CHUNK);
  uint bits = chunk.x << bit_in_word(index, OUTPUT_CHUNK);
  mask.x <<= bit_in_word(index, OUTPUT_CHUNK);
  STORE_MASKED(output[unit], bits, mask.x)
#else
  STORE_MASKED(output[index].x, chunk.x, mask.x)
  STORE_MASKED(output[index].y, chunk.y, mask.y)
#endif
#if OUTPUT_CHUNK == 16
  STORE_MASKED(output[index].z, chunk.z, mask.z)
  STORE_MASKED(output[index].w, chunk.w, mask.w)
#endif
}
#endif

void store_chunk(int index, uvec4 chunk) {
#if OUTPUT_CHUNK == 16
  output[index] = chunk;
#elif OUTPUT_CHUNK == 8
  output[index] = chunk.xy;
#elif OUTPUT_CHUNK == 4
  output[index] = chunk.x;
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

#define store_lanes_often store_lanes

// A load whose value is not used would be dropped.
void fetch_sector(int element_index, int boundary) {}

// For tensorop 0.3
