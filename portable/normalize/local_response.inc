// lrn. A total is its window's root mean square, and the statistic is the root of the factor: both stay in range
// where their squares would not.
//
// From the host:
//   ROOT_ALPHA, MINUS_BETA, ADDEND  the root of what weighs the mean square; the power; what is added before it
//   HIDES_ADDEND                    from this root on, the addend changes nothing

INLINE Real4 statistics_of(Real total, int count) {
  Real root = exactly(ROOT_ALPHA * total);
  return make_real4(wide_power(root < HIDES_ADDEND ? sqrt(ADDEND + root * root) : root, MINUS_BETA), 0.0f, 0.0f, 0.0f);
}

#define PROPORTIONAL
INLINE Real normalized_value(Real value, Real4 s) {
  return exactly(value * s.x) * s.x;
}

// For tensorop 0.3
