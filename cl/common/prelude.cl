// Comes before every kernel: arguments, access to elements, and the functions that formulas may call. Where
// the host passes arg_NAME as a divisor, over_NAME(n) divides by it.
//
// From the host:
//   GROUP_SIZE                      the size of a group
//   ARGUMENT_COUNT, FIXED_ARGUMENTS  words of arguments; if defined, their values, compiled in
//   WIDE_BITS, FLOAT64              defined if an element has 64 bits; if arithmetic is in double
//   IN_SLICES                       defined if a dispatch has only some of the groups
//
// For some drivers:
//   NO_UNROLL_HINTS     for a program that PoCL 6 aborts on as it is
//   NO_FORCED_INLINING  Rusticl 25 miscompiles functions that are always_inline
//   F16_IN_INTEGERS     Rusticl drops a rounding to f16 whose result is widened again
//   FLUSHES_SUBNORMALS  the device takes an f32 subnormal for 0

#ifdef FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

#ifdef NO_FORCED_INLINING
#define INLINE static inline
#else
#define INLINE static inline __attribute__((always_inline))
#endif

#ifdef NO_UNROLL_HINTS
#define UNROLL
#else
#define UNROLL _Pragma("unroll")
#endif

#ifdef IN_SLICES
// A global id counts the slice's offset, and a group's does not.
INLINE size_t group_in_launch(uint axis) {
  return get_group_id(axis) + (uint)(get_global_offset(axis) / GROUP_SIZE);
}
#undef get_group_id
#define get_group_id group_in_launch
#endif

// The host names these: `arg_width` is a value, and `over_width(n)` divides by it.
typedef struct {
  int values[ARGUMENT_COUNT];
} Arguments;

#ifdef FIXED_ARGUMENTS
constant int fixed_arguments[] = {FIXED_ARGUMENTS};
#define ARGUMENT(i) fixed_arguments[i]
#else
#define ARGUMENT(i) args.values[i]
#endif

// A divisor is three arguments: itself, a multiplier and a shift.
#define DIVIDE(n, i) divide(n, ARGUMENT((i) + 1), ARGUMENT((i) + 2))

INLINE int divide(int n, int multiplier, int shift) {
  return (mul_hi((uint)n, (uint)multiplier) + (uint)n) >> shift;
}

INLINE bool within(int position, int extent) {
  return (uint)position < (uint)extent;
}

// Log2 of the number of elements in 16 bytes.
#define LANE_SHIFT(bytes) ((bytes) == 1 ? 4 : (bytes) == 2 ? 3 : (bytes) == 4 ? 2 : 1)

// One element as stored, zero-extended.
#ifdef WIDE_BITS
typedef ulong Bits;
#else
typedef uint Bits;
#endif

// A chunk is 1, 2, 4, 8 or 16 aligned bytes, held at the start of a uint4. Sizes and lanes are constants
// at every call, so the branches below cost nothing.
INLINE uint4 load_chunk(global const void* buffer, int index, int bytes) {
  if (bytes == 16) return ((global const uint4*)buffer)[index];
  if (bytes == 8) return (uint4)(((global const uint2*)buffer)[index], 0, 0);
  if (bytes == 4) return (uint4)(((global const uint*)buffer)[index], 0, 0, 0);
  if (bytes == 2) return (uint4)(((global const ushort*)buffer)[index], 0, 0, 0);
  return (uint4)(((global const uchar*)buffer)[index], 0, 0, 0);
}

INLINE uint word_of(uint4 chunk, int word) {
  return word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w;
}

INLINE Bits element(uint4 chunk, int lane, int bytes) {
  const uint word = word_of(chunk, lane * bytes / 4);
#ifdef WIDE_BITS
  if (bytes == 8) return upsample(word_of(chunk, 2 * lane + 1), word);
#endif
  return bytes == 4 ? word : (word >> (lane * bytes % 4 * 8)) & (bytes == 2 ? 0xffffu : 0xffu);
}

// The chunk with an element put into a lane that was zero.
INLINE uint4 with_element(uint4 chunk, int lane, int bytes, Bits bits) {
#ifdef WIDE_BITS
  if (bytes == 8) return lane == 0 ? (uint4)(as_uint2(bits), chunk.zw) : (uint4)(chunk.xy, as_uint2(bits));
#endif
  const uint placed = (uint)bits << (lane * bytes % 4 * 8);
  const int word = lane * bytes / 4;
  if (word == 0) chunk.x |= placed;
  if (word == 1) chunk.y |= placed;
  if (word == 2) chunk.z |= placed;
  if (word == 3) chunk.w |= placed;
  return chunk;
}

// What follows has a twin of the same name in glsl/common/prelude.glsl, so that one formula serves both
// languages.

#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_float(x) ((float)(x))
#define to_bits(x) ((Bits)(x))
#define make_uint2(a, b) ((uint2)((a), (b)))
#define make_float2(a, b) ((float2)((a), (b)))
#define make_float4(a, b, c, d) ((float4)((a), (b), (c), (d)))
#define exactly(value) (value)

// Through a private copy, so that no 16-bit type is needed.
INLINE float f16_value(uint bits) {
  const ushort stored = bits;
  return vload_half(0, (const half*)&stored);
}

INLINE uint f16_bits(float value) {
#ifdef F16_IN_INTEGERS
  const uint size = as_uint(value) & 0x7fffffffu;
  const uint normal = min((size - 0x38000000u + 0xfffu + ((size >> 13) & 1u)) >> 13, 0x7c00u);
  const uint subnormal = rint(as_float(min(size, 0x38800000u)) * 0x1p24f);
  return ((as_uint(value) >> 16) & 0x8000u) | (size > 0x7f800000u   ? 0x7e00u
                                               : size < 0x38800000u ? subnormal
                                                                    : normal);
#else
  ushort stored;
  vstore_half_rte(value, 0, (half*)&stored);
  return stored;
#endif
}

INLINE uint bf16_bits(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? (bits >> 16) | 0x40u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}

// OpenCL's own division may be 2.5 units off, which would move the mean of equal values.
INLINE float quotient(float dividend, float divisor) {
  const float reciprocal = native_recip(divisor);
  const float estimate = dividend * reciprocal;
  return isfinite(estimate) ? fma(fma(-estimate, divisor, dividend), reciprocal, estimate) : estimate;
}

#ifdef FLOAT64
typedef double Widest;
#define LARGEST DBL_MAX
#else
typedef float Widest;
#define LARGEST FLT_MAX
#endif

// Undoes the scaling of a mean's terms by a power of two. Rounding may not take it beyond the largest of
// them.
INLINE Widest scaled_back(Widest mean, Widest factor) {
  return isfinite(mean) ? clamp(mean * factor, -LARGEST, LARGEST) : mean;
}

// What rounding takes from a + b, by Knuth's two-sum.
INLINE Widest error_of_sum(Widest a, Widest b) {
  const Widest sum = a + b;
  const Widest of_b = sum - a;
  const Widest error = (a - (sum - of_b)) + (b - of_b);
  return isfinite(error) ? error : 0;
}

// For tensorop 0.3
