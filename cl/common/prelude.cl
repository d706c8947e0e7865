// OpenCL's language layer, which comes before every kernel. glsl/common/prelude.glsl defines the same names,
// and docs/adding-a-kernel.md lists them. Where the host passes arg_NAME as a divisor, over_NAME(n) divides
// by it.
//
// From the host:
//   ENTRY, GROUP_SIZE               the kernel's name; the size of a group
//   ARGUMENT_COUNT, FIXED_ARGUMENTS  words of arguments; if defined, their values, compiled in
//   WIDE_BITS, FLOAT64              defined if an element has 64 bits; if arithmetic is in double
//   EXPONENTIALS                    defined if the kernel calls exp or the like
//   F16_INSTRUCTIONS                if defined, the file with a quicker f16_bits
//   IN_SLICES                       defined if a dispatch has only some of the groups
//
// For some drivers:
//   NO_UNROLL_HINTS     for a program that PoCL 6 aborts on as it is
//   NO_FORCED_INLINING  Rusticl 25 miscompiles functions that are always_inline
//   F16_IN_INTEGERS     Rusticl drops a rounding to f16 whose result is widened again
//   FLUSHES_SUBNORMALS  the device takes an f32 subnormal for 0
//   SCALAR_LIBRARY      PoCL calls a function for each exponential and each conversion of f16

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
#define UNROLL_BY_4 _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")
// For a processor. These let the compiler add a sum's terms in another order. Two vectors a round hide each
// other's waits.
#if defined(__AVX512F__) && !defined(FLOAT64)
// Left to itself, it takes half a register.
#define VECTORIZE _Pragma("clang loop vectorize_width(16) interleave_count(2)")
#define VECTORIZE_SHORT _Pragma("clang loop vectorize_width(16)")
#else
#define VECTORIZE _Pragma("clang loop vectorize(enable) interleave_count(2)")
#define VECTORIZE_SHORT _Pragma("clang loop vectorize(enable)")
#endif

// In the rest of the program, a multiplication and an addition are fused only by multiply_add.
#define FUSE_ONLY_ON_REQUEST _Pragma("OPENCL FP_CONTRACT OFF")

#define RECORD(name)        \
  typedef struct name name; \
  struct name
#define MAKE(type) (type)
#define IN_ARRAY(type, name, size) const type* name
#define OUT_ARRAY(type, name, size) type* name
#define INOUT_ARRAY(type, name, size) type* name

// With no branch between the two tests.
#define BOTH(a, b) ((a) & (b))

// Work items.

#ifdef IN_SLICES
// A global id counts the slice's offset, and a group's does not.
INLINE size_t group_in_launch(uint axis) {
  return get_group_id(axis) + (uint)(get_global_offset(axis) / GROUP_SIZE);
}
#undef get_group_id
#define get_group_id group_in_launch
#endif

#define group_id() ((int)get_group_id(0))
#define local_id() ((int)get_local_id(0))
#define global_id() ((int)get_global_id(0))
#define SURPLUS_GROUPS false

// Arguments.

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

// Types.

// One element as stored, zero-extended.
#ifdef WIDE_BITS
typedef ulong Bits;
#define BITS_WIDTH 64
#else
typedef uint Bits;
#define BITS_WIDTH 32
#endif

// The float type that is computed in.
#ifdef FLOAT64
#define Real double
#define Real2 double2
#define Real4 double4
#define REAL_BYTES 8
#define LARGEST DBL_MAX
#define real_from_words(words) as_double(words)
#define words_from_real(value) as_uint2(value)
#define real_from_bits(bits) as_double(bits)
#define bits_from_real(value) as_ulong(value)
#else
#define Real float
#define Real2 float2
#define Real4 float4
#define REAL_BYTES 4
#define LARGEST FLT_MAX
#define real_from_words(words) as_float((words).x)
#define words_from_real(value) make_uint2(as_uint(value), 0u)
#define real_from_bits(bits) as_float((uint)(bits))
#define bits_from_real(value) as_uint(value)
#endif

#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_float(x) ((float)(x))
#define to_bits(x) ((Bits)(x))
#define to_real(x) ((Real)(x))

// Arithmetic.

// These keep GLSL's compilers from rearranging a value, or from knowing it. OpenCL's need no such care.
#define exactly(value) (value)
#define opaque(word) (word)

#define high_product(a, b) mul_hi((uint)(a), (uint)(b))
#define top_bit(word) (31 - (int)clz(word))
#define count_bits(word) popcount((uint)(word))
#define multiply_add mad
#define is_nan isnan

#include "basics.inc"

// Elsewhere, the compiler's conversions are calls too.
#if defined(__F16C__) || defined(__aarch64__)
#define F16_BUILT_IN
#endif

// Through a private copy, so that no 16-bit type is needed.
INLINE float f16_value(uint bits) {
  const ushort stored = bits;
#if defined(SCALAR_LIBRARY) && defined(F16_BUILT_IN)
  return __builtin_load_halff((const half*)&stored);
#else
  return vload_half(0, (const half*)&stored);
#endif
}

#if defined(F16_INSTRUCTIONS)
#include F16_INSTRUCTIONS
#else
INLINE uint f16_bits(float value) {
#ifdef F16_IN_INTEGERS
  return f16_bits_in_integers(value);
#else
  ushort stored;
#if defined(SCALAR_LIBRARY) && defined(F16_BUILT_IN)
  __builtin_store_halff(value, (half*)&stored);
#else
  vstore_half_rte(value, 0, (half*)&stored);
#endif
  return stored;
#endif
}
#endif

// OpenCL's own division may be 2.5 units off, which would move the mean of equal values.
INLINE float quotient(float dividend, float divisor) {
  const float reciprocal = native_recip(divisor);
  const float estimate = dividend * reciprocal;
  return isfinite(estimate) ? fma(fma(-estimate, divisor, dividend), reciprocal, estimate) : estimate;
}

// Undoes the scaling of a mean's terms by a power of two. Rounding may not take it beyond the largest of
// them.
INLINE Real scaled_back(Real mean, Real factor) {
  return isfinite(mean) ? clamp(mean * factor, -LARGEST, LARGEST) : mean;
}

#include "memory.cl"

#if defined(SCALAR_LIBRARY) && !defined(FLOAT64)
#include "inline_maths.cl"
#endif

// For tensorop 0.3
