// Accumulators that keep sums accurate and within range. Each part is compiled only if its name is defined.
//
// From the host:
//   POWER                 the order of a norm
//   EXPONENTIALS, LOG2_E  sums of exponentials; the constant, as a Real
//   FACTORS               products
//   MOMENTS               means and variances
//   SCALE, SMALL_SUM      the factor for sums that may leave the range; below which the scaled-up one is
//                         taken
//   INVERSE_ROOT(acc)     1 / sqrt(norm) of such a sum, or 0 for 0
//   INTEGER_ROOT          square roots of integers

// GLSL's log is undefined at 0 and below.
float natural_log(float value) {
  return value > 0.0 ? log(value) : as_float(value == 0.0 ? 0xff800000u : 0x7fc00000u);
}

#ifdef POWER
// A norm is held as its largest term x and the sum y of (term / x)^POWER, so that no power overflows.
Acc merge_norms(Acc a, Acc b) {
  // Sizes order as their bits do, with NaN last.
  bool a_larger = as_uint(a.x) > as_uint(b.x);
  Acc large = a_larger ? a : b;
  Acc small = a_larger ? b : a;
  if (small.x == 0.0 || !isfinite(large.x)) return large;
  // GLSL's division is only promised for divisors up to 2^126.
  float scale = large.x > 1e30 ? 0.25 : 1.0;
  float ratio = small.x == large.x ? 1.0 : (small.x * scale) / (large.x * scale);
  return Acc(large.x, large.y + (ratio > 0.0 ? small.y * pow(ratio, POWER) : 0.0));
}
#endif

#ifdef EXPONENTIALS
// For arguments up to 0. Rounding the product costs no more than rounding the argument did.
Real decay(Real argument) {
  return exp2(argument * LOG2_E);
}

// A sum of exponentials is held as the greatest argument x, and the sum y of exp(argument - x).
Acc merge_exponentials(Acc a, Acc b) {
  Real fade = a.x == b.x ? 1.0 : decay(-fabs(a.x - b.x));
  return a.x >= b.x ? Acc(a.x, a.y + b.y * fade) : Acc(b.x, b.y + a.y * fade);
}
#endif

#ifdef FACTORS
#include "subnormals.glsl"

// A product is held as x times 2^y, so that it neither overflows nor vanishes on the way. The size of x is from
// 1/2 to 1, unless it is 0 or not finite.
Acc as_factor(Real value) {
  uint bits = as_uint(is_subnormal(value) ? lifted(value) : value);
  int exponent = int(bits >> 23) & 255;
  if (!within(exponent - 1, 254)) return Acc(value, 0.0);
  return Acc(as_float((bits & 0x807fffffu) | 0x3f000000u), exponent - (is_subnormal(value) ? 190 : 126));
}

Acc merge_factors(Acc a, Acc b) {
  Real both = exactly(a.x * b.x);
  return fabs(both) < 0.5 ? Acc(2.0 * both, a.y + b.y - 1.0) : Acc(both, a.y + b.y);
}

// In two steps, since GLSL's ldexp is undefined beyond the range.
Real factor_value(Acc factor) {
  int exponent = int(clamp(factor.y, -200.0, 200.0));
  return exactly(factor.x * TWO_TO(exponent >> 1)) * TWO_TO(exponent - (exponent >> 1));
}
#endif

#ifdef MOMENTS
// Moments are held as a pivot x, the sums y and z of the distances from it and of their squares, and the
// count w. The pivot follows the mean, so that data far from zero loses nothing to cancellation.
Acc merge_moments(Acc a, Acc b) {
  Acc many = a.w >= b.w ? a : b;
  Acc few = a.w >= b.w ? b : a;
  if (few.w == 0.0) return many;
  Real apart = few.x - many.x;
  Acc both = Acc(many.x, many.y + (few.y + few.w * apart),
                 many.z + (few.z + apart * (2.0 * few.y + few.w * apart)), many.w + few.w);
  // Counts within a vector are constants, so its elements pay for no division.
  if (few.w == 1.0 && both.w <= 16.0) return both;
  Real pivot = exactly(both.x + both.y / both.w);
  Real moved = exactly(pivot - both.x);
  return Acc(pivot, both.y - both.w * moved, both.z - moved * (2.0 * both.y - both.w * moved), both.w);
}

Real inverse_deviation(Acc moments, Real epsilon) {
  Real residual = moments.y / moments.w;
  Real variance = moments.z / moments.w - residual * residual;
  return rsqrt((variance < 0.0 ? 0.0 : variance) + epsilon);
}
#endif

#ifdef SCALE
#include "subnormals.glsl"

// Terms are summed three times: as they are, scaled down and scaled up. One of the sums is in range.
Acc three_scales(Real value) {
  return Acc(value, exactly(value * (1.0 / SCALE)), exactly(product(value, SCALE)), 0.0);
}

Acc three_squares(Real value) {
  Acc terms = three_scales(value);
  return terms * terms;
}

// Whichever of three things belongs to the sum that is in range.
Real by_scale(Acc sums, Real plain, Real down, Real up) {
  if (!isfinite(sums.x)) return down;
  return fabs(sums.x) < SMALL_SUM && isfinite(sums.z) ? up : plain;
}

Real sum_in_range(Acc sums) {
  return by_scale(sums, sums.x, sums.y, sums.z);
}
#endif

#ifdef INTEGER_ROOT
Bits integer_root(Bits square) {
  Bits root = 0u;
  for (int bit = 15; bit >= 0; --bit) {
    Bits larger = root | to_bits(1) << bit;
    root = larger * larger <= square ? larger : root;
  }
  return root;
}
#endif

#include "levels.glsl"
#include "two_words.glsl"

// For tensorop 0.3
