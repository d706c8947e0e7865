// The part of OpenCL's language layer that reducers need.

#ifdef FLOAT64
#define TWO_TO(exponent) as_double((ulong)((exponent) + 1023) << 52)
#else
#define TWO_TO(exponent) as_float((uint)((exponent) + 127) << 23)
#endif

#include "subnormals.cl"

#define natural_log log

// All ones if the top bit is set.
#ifdef WIDE_BITS
#define sign_mask(bits) ((ulong)((long)(bits) >> 63))
#else
#define sign_mask(bits) ((uint)((int)(bits) >> 31))
#endif

// Of an addition to `a` that gave `sum`. Oclgrind takes it for 255 where it comes from a comparison that was
// vectorised.
#define carry_of(a, sum) min(sub_sat(a, sum), (Bits)1)

// For 0 < small <= large.
#define power_of_ratio(small, large, power) pow((small) / (large), power)

// A value as x times 2^y, with the size of x from 1/2 to 1 unless it is 0 or not finite.
INLINE Real2 fraction_and_exponent(Real value) {
  const bool lifts = may_be_flushed(value);
  int exponent;
  const Real fraction = frexp(lifts ? product(value, 0x1p64f) : value, &exponent);
  return (Real2)(fraction, lifts ? exponent - 64 : exponent);
}

INLINE Real times_two_to(Real fraction, Real exponent) {
  return ldexp(fraction, (int)clamp(exponent, (Real)-4096, (Real)4096));
}

#ifdef FLOAT64
#define wide_power pow
#else
// Much quicker than pow. Rounding y log2(x) would cost digits far from 1, so x's exponent is multiplied
// apart, and exactly.
INLINE float wide_power(float x, float y) {
  const int exponent = clamp((as_int(x) >> 23) - 127, -126, 126);
  const float y_head = as_float(as_uint(y) & 0xffffff00u);
  const float near = exp2(fma(log2(x * as_float((127 - exponent) << 23)), y, (y - y_head) * exponent));
  return y == 0 ? 1 : x == 0 || isinf(x) ? near : near * exp2(y_head * exponent);
}
#endif

// For tensorop 0.3
