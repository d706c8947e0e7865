// Written by scripts/numerics/fit_polynomials.py.

#if (defined(EXPONENTIALS) || defined(TRIGONOMETRY) || defined(INLINE_MATHS)) && !defined(POLYNOMIALS)
#define POLYNOMIALS

// (e^x - 1 - x) / x^2; from -0.350 to 0.350, within 2e-09.
INLINE float exp_polynomial(float x) {
  float sum = 1.99449656e-04f;
  sum = sum * x + 1.39300653e-03f;
  sum = sum * x + 8.33320711e-03f;
  sum = sum * x + 4.16665189e-02f;
  sum = sum * x + 1.66666672e-01f;
  sum = sum * x + 5.00000000e-01f;
  return sum;
}

// (log(1 + x) - x + x^2 / 2) / x^3; from -0.293 to 0.415, within 2e-08.
INLINE float log_polynomial(float x) {
  float sum = 7.31346533e-02f;
  sum = sum * x - 1.16519704e-01f;
  sum = sum * x + 1.16374031e-01f;
  sum = sum * x - 1.23980269e-01f;
  sum = sum * x + 1.42510936e-01f;
  sum = sum * x - 1.66690856e-01f;
  sum = sum * x + 2.00006843e-01f;
  sum = sum * x - 2.49999821e-01f;
  sum = sum * x + 3.33333313e-01f;
  return sum;
}

// (atanh(s) - s) / s^3, of x = s^2; from 0.000 to 0.029, within 1e-08.
INLINE float atanh_polynomial(float x) {
  float sum = 1.04439706e-01f;
  sum = sum * x + 1.43300191e-01f;
  sum = sum * x + 1.99994460e-01f;
  sum = sum * x + 3.33333343e-01f;
  return sum;
}

// (sin(s) - s) / s^3, of x = s^2; from 0.000 to 0.630, within 5e-09.
INLINE float sin_polynomial(float x) {
  float sum = 3.35640175e-06f;
  sum = sum * x - 1.98998518e-04f;
  sum = sum * x + 8.33347347e-03f;
  sum = sum * x - 1.66666672e-01f;
  return sum;
}

// (cos(s) - 1) / s^2, of x = s^2; from 0.000 to 0.630, within 4e-10.
INLINE float cos_polynomial(float x) {
  float sum = 2.44606144e-05f;
  sum = sum * x - 1.38876098e-03f;
  sum = sum * x + 4.16666530e-02f;
  sum = sum * x - 5.00000000e-01f;
  return sum;
}

// (asin(s) - s) / s^3, of x = s^2; from 0.000 to 0.250, within 1e-08.
INLINE float asin_polynomial(float x) {
  float sum = 3.82623486e-02f;
  sum = sum * x + 1.43916598e-02f;
  sum = sum * x + 3.16785686e-02f;
  sum = sum * x + 4.45504375e-02f;
  sum = sum * x + 7.50023797e-02f;
  sum = sum * x + 1.66666657e-01f;
  return sum;
}

// (atan(s) - s) / s^3, of x = s^2; from 0.000 to 1.000, within 2e-08.
INLINE float atan_polynomial(float x) {
  float sum = -2.05467013e-03f;
  sum = sum * x + 1.22545911e-02f;
  sum = sum * x - 3.39687988e-02f;
  sum = sum * x + 6.10142015e-02f;
  sum = sum * x - 8.59339088e-02f;
  sum = sum * x + 1.10193320e-01f;
  sum = sum * x - 1.42770007e-01f;
  sum = sum * x + 1.99996769e-01f;
  sum = sum * x - 3.33333313e-01f;
  return sum;
}

// (erf(s) - s) / s, of x = s^2; from 0.000 to 1.000, within 1e-09.
INLINE float erf_polynomial(float x) {
  float sum = 7.92036808e-05f;
  sum = sum * x - 8.03076138e-04f;
  sum = sum * x + 5.19073382e-03f;
  sum = sum * x - 2.68551260e-02f;
  sum = sum * x + 1.12836182e-01f;
  sum = sum * x - 3.76126289e-01f;
  sum = sum * x + 1.28379166e-01f;
  return sum;
}

// P(Z > t) e^(t^2 / 2) / u, of x = u - 0.6 and u = 4 / (4 + t); from -0.390 to 0.400, within 1e-08.
INLINE float tail_polynomial(float x) {
  float sum = 1.70313455e-02f;
  sum = sum * x + 2.65962556e-02f;
  sum = sum * x - 3.50160152e-02f;
  sum = sum * x - 8.67103040e-02f;
  sum = sum * x + 1.67920832e-02f;
  sum = sum * x + 2.61627585e-01f;
  sum = sum * x + 4.74421024e-01f;
  sum = sum * x + 5.14055490e-01f;
  sum = sum * x + 3.93559933e-01f;
  sum = sum * x + 2.23485231e-01f;
  return sum;
}

// log2(P(Z > x)), for f16 results, which lose their digits beyond 4; from 0.000 to 6.000, within 8e-06.
INLINE float f16_tail_polynomial(float x) {
  float sum = 3.21786210e-05f;
  sum = sum * x - 7.45419413e-04f;
  sum = sum * x + 7.92959146e-03f;
  sum = sum * x - 5.30271567e-02f;
  sum = sum * x - 4.59192067e-01f;
  sum = sum * x - 1.15102983e+00f;
  sum = sum * x - 1.00000787e+00f;
  return sum;
}

// log2(16 P(Z > x)), for 16-bit results; only bf16 sees beyond 6; from 0.000 to 14.000, within 2e-05.
INLINE float short_tail_polynomial(float x) {
  float sum = -1.99322070e-09f;
  sum = sum * x + 1.45700540e-07f;
  sum = sum * x - 4.66316806e-06f;
  sum = sum * x + 8.65655820e-05f;
  sum = sum * x - 1.04523078e-03f;
  sum = sum * x + 8.78278352e-03f;
  sum = sum * x - 5.42603172e-02f;
  sum = sum * x - 4.58398223e-01f;
  sum = sum * x - 1.15117681e+00f;
  sum = sum * x + 2.99998522e+00f;
  return sum;
}

// log(1 + x) / x, for 16-bit results; from 0.000 to 1.000, within 7e-06.
INLINE float short_log_polynomial(float x) {
  float sum = -2.45283414e-02f;
  sum = sum * x + 1.02872491e-01f;
  sum = sum * x - 2.11495176e-01f;
  sum = sum * x + 3.25724542e-01f;
  sum = sum * x - 4.99426335e-01f;
  sum = sum * x + 9.99992907e-01f;
  return sum;
}
#endif

// For tensorop 0.3
