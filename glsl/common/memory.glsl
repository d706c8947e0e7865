// The part of GLSL's language layer that reaches buffers and local memory.
//
// From the host:
//   BUFFERS(READ, WRITE)        READ or WRITE(binding, block, type, name) for each buffer
//   LOCAL_ARRAYS(ARRAY)         ARRAY(type, name, size) for each array that a group shares
//   LOCAL_WORDS                 if defined, the size of the one called `scratch`
//   INPUTS, NTH_INPUT(n, OF, index, bytes)  if defined, how many inputs are numbered, and OF the nth of them

#define READ_BLOCK(place, block, type, name) \
  layout(std430, binding = place) readonly restrict buffer block { type name[]; };
#if defined(NARROW_STORES)
// The same memory as bytes, and as pairs of them.
#define JOINED(first, second) first##second
#define WRITE_BLOCK(place, block, type, name)                                                     \
  layout(std430, binding = place) buffer block { type name[]; };                                  \
  layout(std430, binding = place) buffer JOINED(block, Bytes) { uint8_t JOINED(name, _bytes)[]; }; \
  layout(std430, binding = place) buffer JOINED(block, Pairs) { uint16_t JOINED(name, _pairs)[]; };
#define STORE_NARROW(words, index, bytes, bits)                       \
  if ((bytes) == 1) JOINED(words, _bytes)[index] = uint8_t(bits);     \
  if ((bytes) == 2) JOINED(words, _pairs)[index] = uint16_t(bits);
#else
#define WRITE_BLOCK(place, block, type, name) layout(std430, binding = place) restrict buffer block { type name[]; };
// Nothing narrower than a word can be stored, and the rest of the word may be another invocation's.
#define STORE_NARROW(words, index, bytes, bits)                                                \
  atomicAnd(words[word_at(index, bytes)], ~(low_bytes(bytes) << bit_in_word(index, bytes))); \
  atomicOr(words[word_at(index, bytes)], ((bits) & low_bytes(bytes)) << bit_in_word(index, bytes));
#endif
#define SHARED(type, name, size) shared type name[size];
BUFFERS(READ_BLOCK, WRITE_BLOCK)
LOCAL_ARRAYS(SHARED)

#define CONTEXT
#define PASS
#define WITH_ARGUMENTS
#define PASS_ARGUMENTS

#define SYNCHRONIZE() memoryBarrierShared(); barrier()
#define SYNCHRONIZE_ALL() groupMemoryBarrier(); barrier()
#define LOCAL_MAX atomicMax
#define LOCAL_ADD atomicAdd

// `scratch` in chunks.
#define LOCAL_CHUNK(index) LOAD(scratch, index, 16)
#define SET_LOCAL_CHUNK(index, chunk)     \
  {                                       \
    uvec4 placed = chunk;                 \
    scratch[4 * (index)] = placed.x;      \
    scratch[4 * (index) + 1] = placed.y;  \
    scratch[4 * (index) + 2] = placed.z;  \
    scratch[4 * (index) + 3] = placed.w;  \
  }

// The chunk with an element put into a lane that was zero.
uvec4 with_element(uvec4 chunk, int lane, int bytes, uint bits) {
  uint placed = bits << bit_in_word(lane, bytes);
  int word = word_at(lane, bytes);
  return chunk | uvec4(word == 0 ? placed : 0u, word == 1 ? placed : 0u, word == 2 ? placed : 0u,
                       word == 3 ? placed : 0u);
}

#ifdef WORD_PAIRS
Bits element(uvec4 chunk, int lane, int bytes) {
  return bytes < 8 ? uvec2(narrow_element(chunk, lane, bytes), 0u) : lane == 0 ? chunk.xy : chunk.zw;
}

uvec4 with_element(uvec4 chunk, int lane, int bytes, Bits bits) {
  if (bytes < 8) return with_element(chunk, lane, bytes, bits.x);
  return lane == 0 ? uvec4(bits, chunk.zw) : uvec4(chunk.xy, bits);
}
#else
#define element narrow_element
#endif

// A buffer of chunks is declared with their type, or as words where they are smaller, so that a chunk is one
// load.
uvec4 chunk_in(uint word, int index, int bytes) {
  return word_chunk((word >> bit_in_word(index, bytes)) & low_bytes(bytes));
}

uvec4 chunk_in(uvec2 words, int index, int bytes) {
  return uvec4(words, 0u, 0u);
}

uvec4 chunk_in(uvec4 words, int index, int bytes) {
  return words;
}

#define LOAD_CHUNK(chunks, index, bytes) chunk_in(chunks[word_at(index, bytes)], index, bytes)

#define LOAD_ELEMENT(chunks, index, bytes, chunk_bytes)                                        \
  element(LOAD_CHUNK(chunks, divide_by_constant(index, (chunk_bytes) / (bytes)), chunk_bytes), \
          modulo_constant(index, (chunk_bytes) / (bytes)), bytes)

// A buffer of words can be read in chunks of any size, with a load for each word.
#define LOAD(words, index, bytes)                                                                         \
  ((bytes) == 16 ? uvec4(words[4 * (index)], words[4 * (index) + 1], words[4 * (index) + 2],              \
                         words[4 * (index) + 3])                                                          \
   : (bytes) == 8 ? uvec4(words[2 * (index)], words[2 * (index) + 1], 0u, 0u)                             \
                  : LOAD_CHUNK(words, index, bytes))

#define STORE(words, index, bytes, chunk)                                                   \
  {                                                                                         \
    uvec4 stored = chunk;                                                                   \
    int stored_at = (index) * ((bytes) / 4);                                                     \
    if ((bytes) < 4) {                                                                      \
      STORE_NARROW(words, index, bytes, stored.x)                                           \
    }                                                                                       \
    if ((bytes) >= 4) words[stored_at] = stored.x;                                               \
    if ((bytes) >= 8) words[stored_at + 1] = stored.y;                                           \
    if ((bytes) == 16) words[stored_at + 2] = stored.z;                                          \
    if ((bytes) == 16) words[stored_at + 3] = stored.w;                                          \
  }

// A load under a condition becomes a branch. Loading in any case, from a safe place, keeps the loads in flight
// together.
#define PREDICATED_LOADS false
#define LOAD_OR(wanted, chunks, index, safe_index, bytes, otherwise) \
  either(wanted, LOAD_CHUNK(chunks, safe_index, bytes), otherwise)

uvec4 either(bool first, uvec4 a, uvec4 b) {
  return first ? a : b;
}

#define LOAD_NTH_INPUT(n, index, bytes) NTH_INPUT(n, LOAD_CHUNK, index, bytes)

// For tensorop 0.3
