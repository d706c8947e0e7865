// Lets GLES build a kernel from portable/. cl/common/portable.cl defines the same names.
//
// From the host:
//   ENTRY                 the kernel's name
//   BUFFERS(READ, WRITE)  READ or WRITE(binding, block, name) for each buffer, which is an array of words
//   LOCAL_WORDS           the length of `scratch`, which a group shares
//   EXPONENTIALS          defined if the kernel calls exp, expm1, tanh or log1p

#define READ_BLOCK(place, block, name) \
  layout(std430, binding = place) readonly restrict buffer block { uint name[]; };
#define WRITE_BLOCK(place, block, name) layout(std430, binding = place) restrict buffer block { uint name[]; };
BUFFERS(READ_BLOCK, WRITE_BLOCK)

shared uint scratch[LOCAL_WORDS];

#define CONTEXT
#define PASS
#define INLINE
#define UNROLL
#define RECORD(name) struct name

#define make_uint4(a, b, c, d) uvec4(a, b, c, d)
#define SYNCHRONIZE_ALL() groupMemoryBarrier(); barrier()
#define LOCAL_MAX(word, value) atomicMax(word, value)
#define LOCAL_ADD(word, value) atomicAdd(word, value)
#define multiply_add(a, b, c) ((a) * (b) + (c))

// Mesa 22.3 gets umulExtended wrong where a factor is a constant.
uint high_product(uint a, uint b) {
  uint high;
  uint low;
  umulExtended(a ^ unknown_zero, b ^ unknown_zero, high, low);
  return high;
}

// Chunk `index` of a buffer, as the prelude has it.
#define LOAD(words, index, bytes)                                                                         \
  ((bytes) == 16 ? uvec4(words[4 * (index)], words[4 * (index) + 1], words[4 * (index) + 2],              \
                         words[4 * (index) + 3])                                                          \
   : (bytes) == 8 ? uvec4(words[2 * (index)], words[2 * (index) + 1], 0u, 0u)                             \
                  : LOAD_CHUNK(words, index, bytes))

// Nothing narrower than a word can be stored, and the rest of the word may be another invocation's.
#define STORE(words, index, bytes, chunk)                                                   \
  {                                                                                         \
    uvec4 stored = chunk;                                                                   \
    int unit = (bytes) < 4 ? unit_of(index, bytes) : (index) * ((bytes) / 4);               \
    if ((bytes) < 4) {                                                                      \
      atomicAnd(words[unit], ~(low_bytes(bytes) << bit_in_unit(index, bytes)));             \
      atomicOr(words[unit], (stored.x & low_bytes(bytes)) << bit_in_unit(index, bytes));    \
    }                                                                                       \
    if ((bytes) >= 4) words[unit] = stored.x;                                               \
    if ((bytes) >= 8) words[unit + 1] = stored.y;                                           \
    if ((bytes) == 16) words[unit + 2] = stored.z;                                          \
    if ((bytes) == 16) words[unit + 3] = stored.w;                                          \
  }

#define Real float
#define REAL_BYTES 4
#define real_from_words(words) as_float((words).x)
#define words_from_real(value) uvec2(as_uint(value), 0u)
#define to_real(x) float(x)
#define Real2 vec2
#define Real4 vec4
#define make_real4(a, b, c, d) vec4(a, b, c, d)
#define fmax max

// `scratch` in chunks, and in fours of Reals.
#define LOCAL_CHUNK(index) LOAD(scratch, index, 16)
#define SET_LOCAL_CHUNK(index, chunk)     \
  {                                       \
    uvec4 placed = chunk;                 \
    scratch[4 * (index)] = placed.x;      \
    scratch[4 * (index) + 1] = placed.y;  \
    scratch[4 * (index) + 2] = placed.z;  \
    scratch[4 * (index) + 3] = placed.w;  \
  }
#define LOCAL_REALS(index) uintBitsToFloat(LOCAL_CHUNK(index))
#define SET_LOCAL_REALS(index, four) SET_LOCAL_CHUNK(index, floatBitsToUint(four))

void work(int group, int item);

void main() {
  work(group_id(), local_id());
}

#ifdef EXPONENTIALS
#include "subnormals.glsl"
#include "polynomials.glsl"
#include "exponentials.glsl"

// For x from 0 to 1, as 2 atanh(x / (2 + x)).
float log1p(float x) {
  float s = x / (2.0 + x);
  float sum = 0.0;
  for (int term = 15; term > 0; term -= 2) sum = sum * s * s + 2.0 / float(term);
  return sum * s;
}
#endif

// For tensorop 0.3
