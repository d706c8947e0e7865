// GLSL's language layer, which comes before every kernel. cl/common/prelude.cl defines the same names, and
// docs/adding-a-kernel.md lists them. Where the host passes arg_NAME as a divisor, over_NAME(n) divides by it.
//
// From the host:
//   ENTRY, GROUP_SIZE               the kernel's name; the size of a group
//   ARGUMENT_COUNT, FIXED_ARGUMENTS  words of arguments; if defined, their values, compiled in
//   WORD_PAIRS                      defined if an element has 64 bits
//   EXPONENTIALS                    defined if the kernel calls exp, expm1 or tanh
//   IN_SLICES                       defined if a dispatch has only some of the groups
//   BUFFER_COUNT                    the number of buffers
//
// From Vulkan's back end:
//   PUSH_BYTES     the room for push constants
//   NARROW_STORES  defined if one or two bytes can be stored
//   DOT_PRODUCTS   defined if there are instructions that multiply four bytes and add them up
//   CONVERTS_F16   defined if a conversion to f16 can be asked to round as IEEE 754 does

#if defined(VULKAN)
#extension GL_EXT_control_flow_attributes : require
#endif
#if defined(NARROW_STORES)
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#endif
#if defined(MATRIX_M)
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#if defined(NVIDIA_MATRICES)
#extension GL_NV_cooperative_matrix : require
#else
#extension GL_KHR_cooperative_matrix : require
#endif
#endif
#if defined(MATRIX_M) || defined(CONVERTS_F16)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#if defined(DOT_PRODUCTS) || defined(CONVERTS_F16)
#extension GL_EXT_spirv_intrinsics : require
#endif
#if defined(SUBGROUP_SIZE)
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

// Loops with constant bounds index arrays that must stay in registers. Other drivers ignore the pragma.
#pragma optionNV(unroll all)

precision highp float;
precision highp int;

layout(local_size_x = GROUP_SIZE) in;

#define INLINE
#if defined(VULKAN)
#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]
#else
#define UNROLL
#define NO_UNROLL
#endif
#define UNROLL_BY_4
#define FUSE_ONLY_ON_REQUEST

#define RECORD(name) struct name
#define MAKE(type) type
#define IN_ARRAY(type, name, size) type name[size]
#define OUT_ARRAY(type, name, size) out type name[size]
#define INOUT_ARRAY(type, name, size) inout type name[size]

#define BOTH(a, b) ((a) && (b))

// GLSL reserves these words.
#define input input_chunks
#define output output_chunks

// What the host sets for a launch. `unknown_zero` is 0, which the compiler cannot know.

#if !defined(VULKAN)
uniform uint unknown_zero;
uniform int slice_start;
uniform ivec4 arguments[ARGUMENT_COUNT / 4];
#else
#if 16 + 4 * ARGUMENT_COUNT <= PUSH_BYTES
layout(push_constant)
#else
layout(binding = BUFFER_COUNT)
#endif
uniform Launch {
  uint unknown_zero;
  int slice_start;
  ivec4 arguments[ARGUMENT_COUNT / 4];
};
#endif

// Work items.

#ifdef IN_SLICES
int group_id() {
  return slice_start + int(gl_WorkGroupID.x);
}
#else
// A large grid is folded into two axes, and may then have a few groups too many.
int group_id() {
  return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
}
#endif
#define SURPLUS_GROUPS true

int local_id() {
  return int(gl_LocalInvocationID.x);
}

int global_id() {
  return group_id() * GROUP_SIZE + local_id();
}

// Arguments.

#ifdef FIXED_ARGUMENTS
const int fixed_arguments[ARGUMENT_COUNT] = int[](FIXED_ARGUMENTS);
#define ARGUMENT(i) fixed_arguments[i]
// Mesa 22.3 gets umulExtended wrong where a factor is a constant.
#define DIVIDE(n, i) divide_by_constant(n, ARGUMENT(i))
#else
#define ARGUMENT(i) arguments[(i) >> 2][(i) & 3]
// A divisor is three arguments: itself, a multiplier and a shift.
#define DIVIDE(n, i) divide(n, ARGUMENT((i) + 1), ARGUMENT((i) + 2))
#endif

int divide(int n, int multiplier, int shift) {
  uint high;
  uint low;
  umulExtended(uint(n), uint(multiplier), high, low);
  return int((high + uint(n)) >> shift);
}

// Types.

#define int2 ivec2
#define int4 ivec4
#define uint2 uvec2
#define uint4 uvec4
#define float2 vec2
#define float4 vec4

// One element as stored, zero-extended.
#ifdef WORD_PAIRS
#define Bits uvec2
#else
#define Bits uint
#define BITS_WIDTH 32
#endif

// The float type that is computed in.
#define Real float
#define Real2 vec2
#define Real4 vec4
#define REAL_BYTES 4
#define real_from_words(words) as_float((words).x)
#define words_from_real(value) uvec2(as_uint(value), 0u)
#define real_from_bits as_float
#define bits_from_real as_uint

#define to_int(x) int(x)
#define to_uint(x) uint(x)
#define to_float(x) float(x)
#define to_bits(x) uint(x)
#define to_real(x) float(x)
#define as_int floatBitsToInt
#define as_uint floatBitsToUint
#define as_float uintBitsToFloat
#define as_float4 uintBitsToFloat
#define as_uint4 floatBitsToUint

// Arithmetic.

#define rsqrt inversesqrt
#define rint roundEven
#define fmax max
#define top_bit findMSB
#define count_bits(word) uint(bitCount(word))
#define multiply_add(a, b, c) ((a) * (b) + (c))

#define opaque(word) ((word) ^ unknown_zero)

// The value as it was rounded. GLSL may otherwise rearrange arithmetic as if it were exact.
float exactly(float value) {
  return as_float(opaque(as_uint(value)));
}

// Mesa 22.3 gets umulExtended wrong where a factor is a constant.
uint high_product(uint a, uint b) {
  uint high;
  uint low;
  umulExtended(opaque(a), opaque(b), high, low);
  return high;
}

// GLSL's abs may keep the sign of -0.
float fabs(float value) {
  return as_float(as_uint(value) & 0x7fffffffu);
}

// GLSL's isnan may always say no.
bool is_nan(float value) {
  return (as_uint(value) & 0x7fffffffu) > 0x7f800000u;
}

bool isfinite(float value) {
  return (as_uint(value) & 0x7fffffffu) < 0x7f800000u;
}

#include "basics.inc"

float f16_value(uint bits) {
  return unpackHalf2x16(bits).x;
}

#if defined(CONVERTS_F16)
// By SPIR-V's numbers for DenormPreserve, SignedZeroInfNanPreserve and RoundingModeRTE.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 16);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 16);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);

uint f16_bits(float value) {
  return opaque(packFloat2x16(f16vec2(float16_t(value), 0.0hf)));
}
#else
// packHalf2x16 promises no way of rounding.
#define f16_bits f16_bits_in_integers
#endif

// GLSL's own division may be 2.5 units off, which would move the mean of equal values.
float quotient(float dividend, float divisor) {
  float reciprocal = 1.0 / divisor;
  float estimate = dividend * reciprocal;
  // Twelve bits of the estimate have an exact product with a divisor below 4096, even with no fused multiply.
  float high = head(estimate);
  return isfinite(estimate) ? high + (dividend - high * divisor) * reciprocal : estimate;
}

// Undoes the scaling of a mean's terms by a power of two. Rounding may not take it beyond the largest of them.
float scaled_back(float mean, float factor) {
  float result = exactly(mean) * factor;
  return isfinite(mean) && !isfinite(result) ? as_float(as_uint(result) - 1u) : result;
}

#include "memory.glsl"

#ifdef EXPONENTIALS
#include "subnormals.glsl"
#include "polynomials.inc"
#include "own_exponentials.inc"
#endif

// For tensorop 0.3
