// The circular functions and their inverses, for formulas with TRIGONOMETRY. GLSL's own promise only 11 bits,
// and only near 0. The caller deals with a NaN.

#ifdef TRIGONOMETRY
#define HALF_PI 1.57079637
#define HALF_PI_REST (-4.37113900e-8)

// The bits of 2 / pi, after one word for those before the point.
const uint two_over_pi[8] =
    uint[](0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);

uint bits_of_two_over_pi(int first) {
  return (two_over_pi[first >> 5] << (first & 31)) | (two_over_pi[(first >> 5) + 1] >> 1 >> (31 - (first & 31)));
}

// Multiplies by only the 96 bits of 2 / pi that matter at this exponent: earlier ones give whole turns.
float reduced_from_afar(float t, out int quarters) {
  uint significand = (as_uint(t) & 0x7fffffu) | 0x800000u;
  int first = int(as_uint(t) >> 23) - 120;
  uint high, middle, low, unused, carry;
  umulExtended(significand, bits_of_two_over_pi(first + 32), high, middle);
  umulExtended(significand, bits_of_two_over_pi(first + 64), low, unused);
  low = uaddCarry(low, middle, carry);
  high += significand * bits_of_two_over_pi(first) + carry;
  quarters = int((high + 0x20000000u) >> 30);
  uvec2 fraction = uvec2(high << 2 | low >> 30, low << 2);
  bool negative = fraction.x >= 0x80000000u;
  if (negative) fraction = ~fraction;
  float size = exactly(float(fraction.x) + float(fraction.y) * TWO_TO(-32)) * (HALF_PI * TWO_TO(-32));
  return negative ? -size : size;
}

// What is left of t, which is 0 or more, beyond its nearest number of quarter turns.
float reduced(float t, out int quarters) {
  if (t >= 128.0) return exactly(reduced_from_afar(t, quarters));
  float n = rint(t * 0.636619772);
  quarters = int(n);
  // Two parts of pi / 2 have 17 bits each, so that their products are exact.
  return exactly(exactly(exactly(t - n * 1.5707855224609375) - n * 1.080427318811416626e-5) - n * 6.07710051e-11);
}

// sin(r + quarters pi / 2)
float turned_sine(float r, int quarters) {
  float square = r * r;
  float value = (quarters & 1) == 0 ? r + exactly(r * square * sin_polynomial(square))
                                    : 1.0 + exactly(square * cos_polynomial(square));
  return as_float(as_uint(value) ^ (uint(quarters & 2) << 30));
}

float odd_in(float value, float x) {
  return as_float(as_uint(value) ^ (as_uint(x) & 0x80000000u));
}

float own_sin(float x) {
  int quarters;
  float r = reduced(fabs(x), quarters);
  return isfinite(x) ? odd_in(turned_sine(r, quarters), x) : NAN;
}

float own_cos(float x) {
  int quarters;
  float r = reduced(fabs(x), quarters);
  return isfinite(x) ? turned_sine(r, quarters + 1) : NAN;
}

float own_tan(float x) {
  int quarters;
  float r = reduced(fabs(x), quarters);
  return isfinite(x) ? odd_in(turned_sine(r, quarters) / turned_sine(r, quarters + 1), x) : NAN;
}

// For t from 0 to 1: asin t up to a half, and beyond that half of acos t.
float small_arc(float t) {
  float square = t > 0.5 ? 0.5 * exactly(1.0 - t) : t * t;
  float s = t > 0.5 ? square_root(square) : t;
  return exactly(s + exactly(s * square * asin_polynomial(square)));
}

float complement(float angle) {
  return HALF_PI - exactly(angle - HALF_PI_REST);
}

float own_asin(float x) {
  float t = fabs(x);
  float arc = small_arc(t);
  return t > 1.0 ? NAN : copysign(t > 0.5 ? complement(2.0 * arc) : arc, x);
}

float own_acos(float x) {
  float t = fabs(x);
  float arc = small_arc(t);
  return t > 1.0 ? NAN : t <= 0.5 ? complement(copysign(arc, x)) : 2.0 * (x > 0.0 ? arc : complement(arc));
}

float own_atan(float x) {
  float t = min(fabs(x), 1e30);
  float s = exactly(t > 1.0 ? 1.0 / t : t);
  float arc = exactly(s + exactly(s * s * s * atan_polynomial(s * s)));
  return copysign(t > 1.0 ? complement(arc) : arc, x);
}

#define sin own_sin
#define cos own_cos
#define tan own_tan
#define asin own_asin
#define acos own_acos
#define atan own_atan
#endif

// For tensorop 0.3
