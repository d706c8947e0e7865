// Written by scripts/numerics/fit_polynomials.py.

#if defined(EXPONENTIALS) || defined(TRIGONOMETRY)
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
