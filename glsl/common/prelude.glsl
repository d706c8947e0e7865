// Comes before every kernel: arguments, access to elements, and the functions that formulas may call. Where
// the host passes arg_NAME as a divisor, over_NAME(n) divides by it.
//
// From the host:
//   GROUP_SIZE                      the size of a group
//   ARGUMENT_COUNT, FIXED_ARGUMENTS  words of arguments; if defined, their values, compiled in
//   WORD_PAIRS                      defined if an element has 64 bits
//   IN_SLICES                       defined if a dispatch has only some of the groups

// Loops with constant bounds index arrays that must stay in registers. Other drivers ignore the pragma.
#pragma optionNV(unroll all)

precision highp float;
precision highp int;

layout(local_size_x = GROUP_SIZE) in;

// The host names these: `arg_width` is a value, and `over_width(n)` divides by it.
#ifdef FIXED_ARGUMENTS
const int fixed_arguments[ARGUMENT_COUNT] = int[](FIXED_ARGUMENTS);
#define ARGUMENT(i) fixed_arguments[i]
// Mesa 22.3 gets umulExtended wrong where a factor is a constant.
#define DIVIDE(n, i) divide_by_constant(n, ARGUMENT(i))
#else
uniform ivec4 arguments[ARGUMENT_COUNT / 4];
#define ARGUMENT(i) arguments[(i) >> 2][(i) & 3]
// A divisor is three arguments: itself, a multiplier and a shift.
#define DIVIDE(n, i) divide(n, ARGUMENT((i) + 1), ARGUMENT((i) + 2))
#endif

#ifdef IN_SLICES
uniform int slice_start;

int group_id() {
  return slice_start + int(gl_WorkGroupID.x);
}
#else
// A large grid is folded into two axes, and may then have a few groups too many.
int group_id() {
  return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
}
#endif

int local_id() {
  return int(gl_LocalInvocationID.x);
}

int global_id() {
  return group_id() * GROUP_SIZE + local_id();
}

#define SYNCHRONIZE() memoryBarrierShared(); barrier()

int divide(int n, int multiplier, int shift) {
  uint high;
  uint low;
  umulExtended(uint(n), uint(multiplier), high, low);
  return int((high + uint(n)) >> shift);
}

// For what is never negative: division by a constant is cheaper without a sign.
int divide_by_constant(int n, int divisor) {
  return int(uint(n) / uint(divisor));
}

bool within(int position, int extent) {
  return uint(position) < uint(extent);
}

// Log2 of the number of elements in 16 bytes.
#define LANE_SHIFT(bytes) ((bytes) == 1 ? 4 : (bytes) == 2 ? 3 : (bytes) == 4 ? 2 : 1)

// One element as stored, zero-extended.
#ifdef WORD_PAIRS
#define Bits uvec2
#else
#define Bits uint
#endif

// A chunk is 1, 2, 4, 8 or 16 aligned bytes, held at the start of a uvec4. A buffer is an array of units,
// which are chunks, or words where chunks are smaller. Sizes and lanes are constants at every call, so the
// branches below cost nothing.
uvec4 widen(uint unit) {
  return uvec4(unit, 0u, 0u, 0u);
}

uvec4 widen(uvec2 unit) {
  return uvec4(unit, 0u, 0u);
}

uvec4 widen(uvec4 unit) {
  return unit;
}

int unit_of(int index, int bytes) {
  return index >> (bytes == 1 ? 2 : bytes == 2 ? 1 : 0);
}

int bit_in_unit(int index, int bytes) {
  return bytes == 1 ? (index & 3) * 8 : bytes == 2 ? (index & 1) * 16 : 0;
}

uint low_bytes(int bytes) {
  return bytes == 1 ? 0xffu : bytes == 2 ? 0xffffu : 0xffffffffu;
}

uvec4 chunk_in_unit(uvec4 unit, int index, int bytes) {
  return bytes >= 4 ? unit : widen((unit.x >> bit_in_unit(index, bytes)) & low_bytes(bytes));
}

#define LOAD_CHUNK(units, index, bytes) chunk_in_unit(widen(units[unit_of(index, bytes)]), index, bytes)

uint word_of(uvec4 chunk, int word) {
  return word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w;
}

uint element_word(uvec4 chunk, int lane, int bytes) {
  return (word_of(chunk, unit_of(lane, bytes)) >> bit_in_unit(lane, bytes)) & low_bytes(bytes);
}

// The chunk with an element put into a lane that was zero.
uvec4 with_element(uvec4 chunk, int lane, int bytes, uint bits) {
  uint placed = bits << bit_in_unit(lane, bytes);
  int word = unit_of(lane, bytes);
  return chunk | uvec4(word == 0 ? placed : 0u, word == 1 ? placed : 0u, word == 2 ? placed : 0u,
                       word == 3 ? placed : 0u);
}

#ifdef WORD_PAIRS
Bits element(uvec4 chunk, int lane, int bytes) {
  return bytes < 8 ? uvec2(element_word(chunk, lane, bytes), 0u) : lane == 0 ? chunk.xy : chunk.zw;
}

uvec4 with_element(uvec4 chunk, int lane, int bytes, Bits bits) {
  if (bytes < 8) return with_element(chunk, lane, bytes, bits.x);
  return lane == 0 ? uvec4(bits, chunk.zw) : uvec4(chunk.xy, bits);
}
#else
#define element element_word
#endif

// What follows has a twin of the same name in OpenCL C or cl/common/prelude.cl, so that one formula serves
// both languages.

#define uint2 uvec2
#define uint4 uvec4
#define float2 vec2
#define to_int(x) int(x)
#define to_uint(x) uint(x)
#define to_float(x) float(x)
#define to_bits(x) uint(x)
#define make_uint2(a, b) uvec2(a, b)
#define make_float2(a, b) vec2(a, b)
#define as_float(x) uintBitsToFloat(x)
#define as_uint(x) floatBitsToUint(x)
#define float4 vec4
#define make_float4(a, b, c, d) vec4(a, b, c, d)
#define rsqrt inversesqrt
#define rint roundEven

// Never set, so 0, which the compiler cannot know.
uniform uint unknown_zero;

// The value as it was rounded. GLSL may otherwise rearrange arithmetic as if it were exact.
float exactly(float value) {
  return as_float(as_uint(value) ^ unknown_zero);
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

float f16_value(uint bits) {
  return unpackHalf2x16(bits).x;
}

// packHalf2x16 promises no way of rounding.
uint f16_bits(float value) {
  uint bits = as_uint(value);
  uint size = bits & 0x7fffffffu;
  uint normal = min((size - 0x38000000u + 0xfffu + ((size >> 13) & 1u)) >> 13, 0x7c00u);
  uint subnormal = uint(roundEven(as_float(min(size, 0x38800000u)) * 16777216.0));
  return ((bits >> 16) & 0x8000u) | (size > 0x7f800000u ? 0x7e00u : size < 0x38800000u ? subnormal : normal);
}

uint bf16_bits(float value) {
  uint bits = as_uint(value);
  return is_nan(value) ? (bits >> 16) | 0x40u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}

// The first twelve bits. Two such numbers have an exact product, even with no fused multiply.
float head(float x) {
  return as_float(as_uint(x) & 0xfffff000u);
}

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

// What rounding takes from a + b, by Knuth's two-sum.
float error_of_sum(float a, float b) {
  float sum = exactly(a + b);
  float of_b = exactly(sum - a);
  float error = exactly(exactly(a - exactly(sum - of_b)) + exactly(b - of_b));
  return isfinite(error) ? error : 0.0;
}

// For tensorop 0.3
