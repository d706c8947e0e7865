// The circular functions and their inverses, in place of a language's own. GLSL's promise only 11 bits, and only near
// 0. PoCL's cannot be vectorised. The caller deals with a NaN.

#ifdef TRIGONOMETRY
#undef sin
#undef cos
#undef tan
#undef asin
#undef acos
#undef atan

#define HALF_PI 1.57079637f
#define HALF_PI_REST (-4.37113900e-8f)

// The bits of 2 / pi, after one word for those before the point.
INLINE uint word_of_two_over_pi(int word) {
  if (word < 4) return word < 2 ? (word == 0 ? 0u : 0xa2f9836eu) : word == 2 ? 0x4e441529u : 0xfc2757d1u;
  return word < 6 ? (word == 4 ? 0xf534ddc0u : 0xdb629599u) : word == 6 ? 0x3c439041u : 0xfe5163abu;
}

INLINE uint bits_of_two_over_pi(int first) {
  return (word_of_two_over_pi(first >> 5) << (first & 31)) | (word_of_two_over_pi((first >> 5) + 1) >> 1 >> (31 - (first & 31)));
}

// An angle as its nearest number of quarter turns, and what is left.
RECORD(Turns) {
  int quarters;
  float rest;
};

// Multiplies by only the 96 bits of 2 / pi that matter at this exponent: earlier ones give whole turns.
INLINE Turns reduced_from_afar(float t) {
  uint significand = (as_uint(t) & 0x7fffffu) | 0x800000u;
  int first = to_int(as_uint(t) >> 23) - 120;
  uint second = bits_of_two_over_pi(first + 32);
  uint middle = significand * second;
  uint low = high_product(significand, bits_of_two_over_pi(first + 64)) + middle;
  uint high = high_product(significand, second) + significand * bits_of_two_over_pi(first) + (low < middle ? 1u : 0u);
  uint flips = (high & 0x20000000u) != 0u ? 0xffffffffu : 0u;
  float fraction = exactly(to_float((high << 2 | low >> 30) ^ flips) + to_float((low << 2) ^ flips) * TWO_TO(-32));
  Turns turns;
  turns.quarters = to_int((high + 0x20000000u) >> 30);
  turns.rest = exactly(fraction * (flips != 0u ? -HALF_PI * TWO_TO(-32) : HALF_PI * TWO_TO(-32)));
  return turns;
}

// For t of 0 or more.
INLINE Turns reduced(float t) {
  if (t >= 128.0f) return reduced_from_afar(t);
  float n = rint(t * 0.636619772f);
  Turns turns;
  turns.quarters = to_int(n);
  // Two parts of pi / 2 have 17 bits each, so that their products are exact.
  turns.rest = exactly(exactly(exactly(t - n * 1.5707855224609375f) - n * 1.080427318811416626e-5f) - n * 6.07710051e-11f);
  return turns;
}

// sin(r + quarters pi / 2)
INLINE float turned_sine(float r, int quarters) {
  float square = r * r;
  float value = (quarters & 1) == 0 ? r + exactly(r * square * sin_polynomial(square))
                                    : 1.0f + exactly(square * cos_polynomial(square));
  return as_float(as_uint(value) ^ (to_uint(quarters & 2) << 30));
}

INLINE float odd_in(float value, float x) {
  return as_float(as_uint(value) ^ (as_uint(x) & 0x80000000u));
}

INLINE float own_sin(float x) {
  Turns turns = reduced(fabs(x));
  return isfinite(x) ? odd_in(turned_sine(turns.rest, turns.quarters), x) : NAN;
}

INLINE float own_cos(float x) {
  Turns turns = reduced(fabs(x));
  return isfinite(x) ? turned_sine(turns.rest, turns.quarters + 1) : NAN;
}

INLINE float own_tan(float x) {
  Turns turns = reduced(fabs(x));
  return isfinite(x) ? odd_in(turned_sine(turns.rest, turns.quarters) / turned_sine(turns.rest, turns.quarters + 1), x) : NAN;
}

// For t from 0 to 1: asin t up to a half, and beyond that half of acos t.
INLINE float small_arc(float t) {
  float square = t > 0.5f ? 0.5f * exactly(1.0f - t) : t * t;
  float s = t > 0.5f ? square_root(square) : t;
  return exactly(s + exactly(s * square * asin_polynomial(square)));
}

INLINE float complement(float angle) {
  return HALF_PI - exactly(angle - HALF_PI_REST);
}

INLINE float own_asin(float x) {
  float t = fabs(x);
  float arc = small_arc(t);
  return t > 1.0f ? NAN : copysign(t > 0.5f ? complement(2.0f * arc) : arc, x);
}

INLINE float own_acos(float x) {
  float t = fabs(x);
  float arc = small_arc(t);
  return t > 1.0f ? NAN : t <= 0.5f ? complement(copysign(arc, x)) : 2.0f * (x > 0.0f ? arc : complement(arc));
}

INLINE float own_atan(float x) {
  float t = min(fabs(x), 1e30f);
  float s = exactly(t > 1.0f ? 1.0f / t : t);
  float arc = exactly(s + exactly(s * s * s * atan_polynomial(s * s)));
  return copysign(t > 1.0f ? complement(arc) : arc, x);
}

#define sin own_sin
#define cos own_cos
#define tan own_tan
#define asin own_asin
#define acos own_acos
#define atan own_atan
#endif

// For tensorop 0.3
