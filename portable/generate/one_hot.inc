// [outer, depth, inner] from indices of [outer, inner], which may be of any numeric type.
//
// From the host:
//   INDICES_TYPE          theirs
//   VALUES_TYPE           defined if `values` holds what is off and what is on
//   arg_one_low, arg_one_high  what is on otherwise, beside zeros
//   arg_depth, arg_inner, arg_outer

#include "elements.inc"

#define BEYOND 0x7fffffff

// Truncated, and beyond any depth where an int does not hold it.
INLINE int whole_number(uint2 bits) {
  if (IS_FLOAT(INDICES_TYPE)) {
    bool wide = INDICES_TYPE == F64;
    uint top = wide ? bits.y : as_uint(to_float(real_of(bits, INDICES_TYPE)));
    int exponent = wide ? to_int(top >> 20 & 2047u) - 1023 : to_int(top >> 23 & 255u) - 127;
    if (exponent < 0 || exponent > 30) return exponent < 0 ? 0 : BEYOND;
    uint digits = TOP_BIT | (wide ? top << 11 | high_product(bits.x, 2048u) : top << 8);
    return (top >= TOP_BIT ? -1 : 1) * to_int(digits >> (31 - exponent));
  }
  int unused = (32 - 8 * BYTES_OF(INDICES_TYPE)) & 31;
  int value = IS_SIGNED(INDICES_TYPE) ? to_int(bits.x << unused) >> unused : to_int(bits.x);
  bool fits = BYTES_OF(INDICES_TYPE) < 8 || same_words(bits, from_int(value));
  return fits && (value >= 0 || IS_SIGNED(INDICES_TYPE)) ? value : BEYOND;
}

// How far the element is from the one that is on, along the depth.
INLINE int steps_to_hot(CONTEXT int index) {
  int line = over_inner(index);
  int outer = over_depth(line);
  int at = min(outer, arg_outer - 1) * arg_inner + index - line * arg_inner;
  int hot = from_start(whole_number(ELEMENT(indices, INDICES_TYPE, at)), arg_depth);
  return within(hot, arg_depth) ? hot - (line - outer * arg_depth) : -1;
}

#define MAKES_CHUNKS
INLINE uint4 chunk_at(CONTEXT int first) {
#ifdef VALUES_TYPE
  uint2 off = ELEMENT(values, VALUES_TYPE, 0);
  uint2 on = ELEMENT(values, VALUES_TYPE, 1);
#else
  uint2 off = NO_BITS;
  uint2 on = GIVEN(arg_one_low, arg_one_high);
#endif
  uint hot_lanes = 0u;
  if (arg_inner == 1 && first - over_depth(first) * arg_depth + LANES <= arg_depth) {
    int steps = steps_to_hot(PASS first);
    hot_lanes = within(steps, LANES) ? 1u << steps : 0u;
  } else {
    for (int lane = 0; lane < LANES; ++lane) hot_lanes |= steps_to_hot(PASS first + lane) == 0 ? 1u << lane : 0u;
  }
  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    made = with_lane(made, lane, RESULT_TYPE, (hot_lanes >> lane & 1u) != 0u ? on : off);
  }
  return made;
}

#include "generate.inc"

// For tensorop 0.3
