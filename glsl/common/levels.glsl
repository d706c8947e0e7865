// Sums of squares that neither overflow nor vanish, at next to no cost to ordinary data. An Acc is at one of
// three levels: of the values as they are (0), divided by RESCALE (1), or multiplied by it (-1). Its last
// lane, a count, tells which: negative at level 1, and tiny at level -1. Without MOMENTS, lane x is the sum.
//
// From the host:
//   RESCALE                   if defined, a power of two
//   LARGE_SQUARES             from this sum on, an Acc goes up a level
//   LARGE_VALUE, SMALL_VALUE  beyond these an element starts at level 1, if not for MOMENTS, or at level -1
//   REAL_OF(bits)             an element's value
//   VANISHING                 0 if epsilon dwarfs any square that underflows, and there is no level -1

#ifdef RESCALE
#include "subnormals.glsl"

#define TINY_COUNT TWO_TO(-64)

#ifdef MOMENTS
#define SQUARES(acc) (acc).z
#define COUNT(acc) (acc).w
#define NO_VALUES Acc(0.0)
#else
#define SQUARES(acc) (acc).x
#define COUNT(acc) (acc).y
#define NO_VALUES lift_in_range(0.0)
#endif

Acc plain_lift(Real value) {
#ifdef MOMENTS
  return Acc(value, 0.0, 0.0, 1.0);
#else
  return Acc(value * value, 1.0);
#endif
}

Acc plain_merge(Acc a, Acc b) {
#ifdef MOMENTS
  return merge_moments(a, b);
#else
  return Acc(a.x + b.x, 1.0);
#endif
}

int level_of(Acc acc) {
  return COUNT(acc) < 0.0 ? 1 : VANISHING != 0 && COUNT(acc) < 1.0 ? -1 : 0;
}

Real by_level(Acc acc, Real plain, Real down, Real up) {
  return level_of(acc) > 0 ? down : level_of(acc) < 0 ? up : plain;
}

Acc with_level(Acc acc, int level) {
  COUNT(acc) *= level > 0 ? -1.0 : level < 0 ? TINY_COUNT : 1.0;
  return acc;
}

Acc without_level(Acc acc) {
  COUNT(acc) *= by_level(acc, 1.0, -1.0, 1.0 / TINY_COUNT);
  return acc;
}

// Two levels down, nothing is left that counts.
Acc shrunk(Acc acc, int levels) {
  Real factor = levels == 0 ? 1.0 : levels == 1 ? 1.0 / RESCALE : 0.0;
#ifdef MOMENTS
  acc.xy = vec2(exactly(acc.x * factor), exactly(acc.y * factor));
#endif
  SQUARES(acc) = exactly(SQUARES(acc) * factor) * factor;
  return acc;
}

// By its bits, since a compiler may reverse a comparison of floats as if there were no NaN.
bool is_large(Acc acc) {
  return as_uint(fabs(SQUARES(acc))) >= as_uint(LARGE_SQUARES);
}

// Whether plain merges of plain values gave this without leaving the range.
bool stayed_in_range(Acc acc) {
  return !is_large(acc) && (VANISHING == 0 || SQUARES(acc) > SMALL_VALUE * SMALL_VALUE);
}

Acc lift_in_range(Real value) {
  int level = VANISHING != 0 && fabs(value) < SMALL_VALUE ? -1 : 0;
#ifndef MOMENTS
  if (fabs(value) > LARGE_VALUE) level = 1;
#endif
  return with_level(plain_lift(level > 0   ? exactly(value * (1.0 / RESCALE))
                               : level < 0 ? exactly(product(value, RESCALE))
                                           : value),
                    level);
}

Acc merge_in_range(Acc a, Acc b) {
  Acc both = plain_merge(a, b);
  if (level_of(a) == 0 && level_of(b) == 0 && !is_large(both)) return both;
  int level = max(level_of(a), level_of(b));
  a = shrunk(without_level(a), level - level_of(a));
  b = shrunk(without_level(b), level - level_of(b));
  both = plain_merge(a, b);
  if (level < 1 && is_large(both)) {
    both = plain_merge(shrunk(a, 1), shrunk(b, 1));
    ++level;
  }
  return with_level(both, level);
}

// For a run of elements: quick_lift and quick_combine are right unless their total needs_care.
#define quick_lift(bits, position) plain_lift(REAL_OF(bits))
#define quick_combine plain_merge
#define needs_care(total) (!stayed_in_range(total))

// The total of a chunk's lanes from `from` up to `to`, given the quick one.
Acc checked_total(Acc quick, uvec4 chunk, int from, int to) {
  if (!needs_care(quick)) return quick;
  Acc total = NO_VALUES;
  for (int lane = from; lane < to; ++lane)
    total = merge_in_range(total, lift_in_range(REAL_OF(element(chunk, lane, INPUT_BYTES))));
  return total;
}
#else
#define quick_lift lift
#define quick_combine combine
#define checked_total(quick, chunk, from, to) (quick)
#endif

// For tensorop 0.3
