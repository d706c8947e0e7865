// A tensor of [before, length, after] that is quantised in blocks along its middle axis, as floats.
//
// From the host:
//   CODES_TYPE, BITS    U8 where codes of so many bits are packed, or else I4 or U4
//   CODEBOOK            0 where a code is its value; 1 or 2 for the tables FP4 and NF4
//   SCALES_TYPE, ZERO_POINTS_TYPE  the second is defined if there are any
//   GROUPS_TYPE         defined if `groups` gives each position's block
//   INDICES_TYPE        defined if the output is gathered from the tensor, seen as [outer, extent, inner]
//   arg_length, arg_after, arg_block, arg_count, arg_inner, arg_extent
//   arg_pitch, arg_blocks, arg_zero_pitch  codes, scales and zero points along the middle axis

#include "elements.inc"
#include "subnormals.inc"

#define U8 1
#define PER_BYTE (8 / BITS)
#define CODE_AT(words, type, place) \
  code_in(ELEMENT(words, U8, (type) == U8 ? divide_by_constant(place, PER_BYTE) : (place)).x, type, place)

INLINE int code_in(uint bits, int type, int place) {
  if (type == I4) return to_int(bits << 28) >> 28;
  int field = type != U8 ? 0 : modulo_constant(place, PER_BYTE) ^ (CODEBOOK != 0 ? 1 : 0);
  return to_int((bits >> (field * BITS)) & ((1u << BITS) - 1u));
}

INLINE float picked(int code, float a, float b, float c, float d) {
  return (code & 2) == 0 ? ((code & 1) == 0 ? a : b) : ((code & 1) == 0 ? c : d);
}

INLINE float table_value(int code) {
  if (CODEBOOK == 1) {
    float size = (code & 4) == 0 ? picked(code, 0.0f, 0.005208333333f, 0.66666667f, 1.0f)
                                 : picked(code, 0.33333333f, 0.5f, 0.16666667f, 0.25f);
    return code < 8 ? size : -size;
  }
  return code < 4    ? picked(code, -1.0f, -0.696192801f, -0.525073051f, -0.394917488f)
         : code < 8  ? picked(code, -0.284441382f, -0.18477343f, -0.0910500363f, 0.0f)
         : code < 12 ? picked(code, 0.0795802996f, 0.160930201f, 0.246112302f, 0.337915242f)
                     : picked(code, 0.440709829f, 0.562617004f, 0.722956836f, 1.0f);
}

INLINE uint2 element_at(CONTEXT int index) {
#ifdef INDICES_TYPE
  int row = over_inner(index);
  int outer = over_count(row);
  int chosen = from_start(INDEX_AT(indices, INDICES_TYPE, row - outer * arg_count), arg_extent);
  index += (outer * arg_extent + chosen - row) * arg_inner;
#endif
  int line = over_after(index);
  int after = index - line * arg_after;
  int before = over_length(line);
  int position = line - before * arg_length;
#ifdef GROUPS_TYPE
  int block = INDEX_AT(groups, GROUPS_TYPE, position);
#else
  int block = over_block(position);
#endif
  int place = (before * arg_pitch + position) * arg_after + after;
  int code = CODE_AT(codes, CODES_TYPE, place);
#ifdef ZERO_POINTS_TYPE
  place = (before * arg_zero_pitch + block) * arg_after + after;
  Real zero = IS_FLOAT(ZERO_POINTS_TYPE) ? REAL_AT(zero_points, ZERO_POINTS_TYPE, place)
                                         : to_real(CODE_AT(zero_points, ZERO_POINTS_TYPE, place));
#else
  Real zero = to_real(CODES_TYPE == U8 ? 1 << (BITS - 1) : 0);
#endif
  place = (before * arg_blocks + block) * arg_after + after;
  Real centred = CODEBOOK != 0 ? table_value(code) : exactly(to_real(code) - zero);
  return element_of(product(centred, REAL_AT(scales, SCALES_TYPE, place)), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
