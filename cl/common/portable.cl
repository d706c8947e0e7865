// Lets OpenCL build a kernel from portable/. glsl/common/portable.glsl defines the same names.
//
// From the host:
//   ENTRY                 the kernel's name
//   BUFFERS(READ, WRITE)  READ or WRITE(binding, block, name) for each buffer, which is an array of words
//   LOCAL_WORDS           the length of `scratch`, which a group shares
//   EXPONENTIALS          defined if the kernel calls exp, expm1, tanh or log1p, which only GLSL must know

// A step is fused only where the kernel says so.
#pragma OPENCL FP_CONTRACT OFF

// There are no global variables, so a function that uses buffers or arguments begins its parameters with
// CONTEXT, and a call begins with PASS.
#define READ_PARAMETER(binding, block, name) global const uint *restrict name,
#define WRITE_PARAMETER(binding, block, name) global uint *restrict name,
#define PASSED(binding, block, name) name,
#define CONTEXT BUFFERS(READ_PARAMETER, WRITE_PARAMETER) local uint *scratch, Arguments args,
#define PASS BUFFERS(PASSED, PASSED) scratch, args,

#define RECORD(name)        \
  typedef struct name name; \
  struct name

#define make_uint4(a, b, c, d) ((uint4)((a), (b), (c), (d)))
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
#define SYNCHRONIZE_ALL() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LOCAL_MAX(word, value) atomic_max(&(word), value)
#define LOCAL_ADD(word, value) atomic_add(&(word), value)
#define high_product(a, b) mul_hi((uint)(a), (uint)(b))
#define multiply_add mad
#define is_nan isnan

// Chunk `index` of a buffer, as load_chunk has it.
#define LOAD(buffer, index, bytes) load_chunk(buffer, index, bytes)
#define STORE(buffer, index, bytes, chunk) store_bytes(buffer, index, bytes, chunk)

INLINE void store_bytes(global void* buffer, int index, int bytes, uint4 chunk) {
  if (bytes == 16) ((global uint4*)buffer)[index] = chunk;
  if (bytes == 8) ((global uint2*)buffer)[index] = chunk.xy;
  if (bytes == 4) ((global uint*)buffer)[index] = chunk.x;
  if (bytes == 2) ((global ushort*)buffer)[index] = chunk.x;
  if (bytes == 1) ((global uchar*)buffer)[index] = chunk.x;
}

#ifdef FLOAT64
typedef double Real;
typedef double2 Real2;
typedef double4 Real4;
#define REAL_BYTES 8
#define real_from_words(words) as_double(words)
#define words_from_real(value) as_uint2(value)
#else
typedef float Real;
typedef float2 Real2;
typedef float4 Real4;
#define REAL_BYTES 4
#define real_from_words(words) as_float((words).x)
#define words_from_real(value) make_uint2(as_uint(value), 0u)
#endif
#define to_real(x) ((Real)(x))
#define make_real4(a, b, c, d) ((Real4)((a), (b), (c), (d)))

// `scratch` in chunks, and in fours of Reals.
#define LOCAL_CHUNK(index) ((local uint4*)scratch)[index]
#define SET_LOCAL_CHUNK(index, chunk) LOCAL_CHUNK(index) = chunk
#define LOCAL_REALS(index) ((local Real4*)scratch)[index]
#define SET_LOCAL_REALS(index, four) LOCAL_REALS(index) = four

INLINE void work(CONTEXT int group, int item);

KERNEL ENTRY(BUFFERS(READ_PARAMETER, WRITE_PARAMETER) Arguments args) {
  local uint scratch[LOCAL_WORDS] __attribute__((aligned(128)));
  work(PASS get_group_id(0), get_local_id(0));
}

// For tensorop 0.3
