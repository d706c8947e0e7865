// For a driver with a SCALAR_LIBRARY: functions of f32 without calls, so that a loop over them can be
// vectorised.

#define INLINE_MATHS
#define TWO_TO(exponent) as_float((uint)((exponent) + 127) << 23)

// Even these are long sequences there, where the processor has an instruction.
#undef rint
#undef floor
#undef ceil
#undef copysign
#undef fmin
#undef fabs
#undef fma
#undef sqrt
#undef high_product
#define high_product(a, b) ((uint)((ulong)(a) * (b) >> 32))
#define rint __builtin_rintf
#define floor __builtin_floorf
#define ceil __builtin_ceilf
#define fmin __builtin_fminf
#define fabs __builtin_fabsf
#define fma __builtin_fmaf
#define sqrt __builtin_sqrtf
// LLVM would move its own past a rounding to f16, and then take one lane at a time.
#define copysign(size, source) \
  as_float((as_uint((float)(size)) & 0x7fffffffu) | (as_uint((float)(source)) & 0x80000000u))

#include "polynomials.inc"

// Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and a NaN needs no test.
INLINE float own_exp2(float x) {
  const bool vanishes = x < -150;
  x = vanishes ? 0 : x > 150 ? 150 : x;
  const float shifted = x + 0x1.8p23f;
  const int n = as_int(shifted) - as_int(0x1.8p23f);
  const float r = (x - (shifted - 0x1.8p23f)) * M_LN2_F;
  const float near = 1 + (r + r * r * exp_polynomial(r));
  return vanishes ? 0 : near * TWO_TO(n >> 1) * TWO_TO(n - (n >> 1));
}

#undef exp2
#undef native_exp2
#define exp2 own_exp2
#define native_exp2 own_exp2

#include "own_exponentials.inc"

// For tensorop 0.3
