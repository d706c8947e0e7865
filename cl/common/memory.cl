// The part of OpenCL's language layer that reaches buffers and local memory.
//
// From the host:
//   BUFFERS(READ, WRITE)        READ or WRITE(binding, block, type, name) for each buffer
//   BUFFER_COUNT                how many those are
//   LOCAL_ARRAYS(ARRAY)         ARRAY(type, name, size) for each array that a group shares
//   LOCAL_WORDS                 if defined, the size of the one called `scratch`
//   INPUTS, NTH_INPUT(n, OF, index, bytes)  if defined, how many inputs are numbered, and OF the nth of them

// There are no global variables, so a function that uses buffers, local arrays or arguments begins its
// parameters with CONTEXT, and a call begins with PASS.
#define READ_PARAMETER(binding, block, type, name) global const type *restrict name,
#define WRITE_PARAMETER(binding, block, type, name) global type *restrict name,
#define LOCAL_PARAMETER(type, name, size) local type *name,
#define PASSED_BUFFER(binding, block, type, name) name,
#define PASSED_ARRAY(type, name, size) name,
#define KERNEL_PARAMETERS BUFFERS(READ_PARAMETER, WRITE_PARAMETER) Arguments args
#define CONTEXT BUFFERS(READ_PARAMETER, WRITE_PARAMETER) LOCAL_ARRAYS(LOCAL_PARAMETER) Arguments args,
#define PASS BUFFERS(PASSED_BUFFER, PASSED_BUFFER) LOCAL_ARRAYS(PASSED_ARRAY) args,
// The same for a function that uses only arguments.
#define WITH_ARGUMENTS Arguments args,
#define PASS_ARGUMENTS args,

#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#define SYNCHRONIZE_ALL() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LOCAL_MAX(word, value) atomic_max(&(word), value)
#define LOCAL_ADD(word, value) atomic_add(&(word), value)

// `scratch` in chunks.
#define LOCAL_CHUNK(index) ((local uint4*)scratch)[index]
#define SET_LOCAL_CHUNK(index, chunk) LOCAL_CHUNK(index) = chunk

INLINE Bits element(uint4 chunk, int lane, int bytes) {
#ifdef WIDE_BITS
  if (bytes == 8) return upsample(word_of(chunk, 2 * lane + 1), word_of(chunk, 2 * lane));
#endif
  return narrow_element(chunk, lane, bytes);
}

// The chunk with an element put into a lane that was zero.
INLINE uint4 with_element(uint4 chunk, int lane, int bytes, Bits bits) {
#ifdef WIDE_BITS
  if (bytes == 8) return lane == 0 ? (uint4)(as_uint2(bits), chunk.zw) : (uint4)(chunk.xy, as_uint2(bits));
#endif
  const uint placed = (uint)bits << bit_in_word(lane, bytes);
  const int word = word_at(lane, bytes);
  if (word == 0) chunk.x |= placed;
  if (word == 1) chunk.y |= placed;
  if (word == 2) chunk.z |= placed;
  if (word == 3) chunk.w |= placed;
  return chunk;
}

// A pointer can be cast, so here a buffer's own type does not matter.
INLINE uint4 load_chunk(global const void* buffer, int index, int bytes) {
  if (bytes == 16) return ((global const uint4*)buffer)[index];
  if (bytes == 8) return (uint4)(((global const uint2*)buffer)[index], 0, 0);
  if (bytes == 4) return (uint4)(((global const uint*)buffer)[index], 0, 0, 0);
  if (bytes == 2) return (uint4)(((global const ushort*)buffer)[index], 0, 0, 0);
  return (uint4)(((global const uchar*)buffer)[index], 0, 0, 0);
}

INLINE void store_bytes(global void* buffer, int index, int bytes, uint4 chunk) {
  if (bytes == 16) ((global uint4*)buffer)[index] = chunk;
  if (bytes == 8) ((global uint2*)buffer)[index] = chunk.xy;
  if (bytes == 4) ((global uint*)buffer)[index] = chunk.x;
  if (bytes == 2) ((global ushort*)buffer)[index] = chunk.x;
  if (bytes == 1) ((global uchar*)buffer)[index] = chunk.x;
}

#define LOAD load_chunk
#define STORE store_bytes
#define LOAD_CHUNK load_chunk
#define LOAD_ELEMENT(chunks, index, bytes, chunk_bytes) element(load_chunk(chunks, index, bytes), 0, bytes)

// The compilers turn a load under a condition into a predicated one, which stays in flight with the others.
#define PREDICATED_LOADS true
#define LOAD_OR(wanted, chunks, index, safe_index, bytes, otherwise) \
  ((wanted) ? load_chunk(chunks, index, bytes) : (otherwise))

#define ADDRESS_OF(chunks, index, bytes) (global const void*)chunks
#define LOAD_NTH_INPUT(n, index, bytes) load_chunk(NTH_INPUT(n, ADDRESS_OF, 0, 0), index, bytes)

// For tensorop 0.3
