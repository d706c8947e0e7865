// Box and Muller's transform of one word. It takes only sums and products, each rounded, and one exact
// division, so every device gives the same bits.
//
// From the host:
//   arg_mean_low, arg_mean_high, arg_scale_low, arg_scale_high  Reals

#include "elements.inc"
#include "random_bits.inc"

INLINE float horner(float sum, float x, float coefficient) {
  return exactly(exactly(sum * x) + coefficient);
}

// sqrt(-2 log u)
INLINE float radius_for(float u) {
  int exponent = (to_int(as_uint(u)) - 0x3f3504f3) >> 23;
  float near_one = as_float(as_uint(u) - (to_uint(exponent) << 23));
  float s = exactly(divided_f32(exactly(near_one - 1.0f), exactly(near_one + 1.0f)));
  float q = exactly(s * s);
  float series = horner(horner(horner(horner(0.444444448f, q, 0.571428597f), q, 0.8f), q, 1.33333337f), q, 4.0f);
  float square = fabs(horner(series, s, exactly(to_float(exponent) * 1.38629436f)));
  float inverse = as_float(0x5f3759dfu - (as_uint(square) >> 1));
  UNROLL for (int i = 0; i < 3; ++i) {
    inverse = exactly(inverse * horner(exactly(exactly(-0.5f * square) * inverse), inverse, 1.5f));
  }
  return exactly(square * inverse);
}

// Up to a quarter turn.
INLINE float sine_of(float x) {
  float q = exactly(x * x);
  float sum = horner(horner(horner(-2.50521079e-8f, q, 2.75573188e-6f), q, -1.98412701e-4f), q, 8.33333377e-3f);
  return exactly(x * horner(horner(sum, q, -0.166666672f), q, 1.0f));
}

INLINE uint2 element_at(CONTEXT int index) {
  uint2 word = random_word(PASS index);
  float angle = exactly(fraction_of(word.y << 1 | 1u) * 1.57079637f);
  float size = exactly(radius_for(fraction_of(word.x | 1u)) * sine_of(angle));
  Real spread = exactly(real_from_words(GIVEN(arg_scale_low, arg_scale_high)) * as_float(as_uint(size) | (word.y & TOP_BIT)));
  return element_of(exactly(real_from_words(GIVEN(arg_mean_low, arg_mean_high)) + spread), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
