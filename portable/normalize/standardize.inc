// The distance from the mean in deviations, from the moments of scaled_squares. The statistics are the pivot, the
// mean's distance from that, 1 over the deviation, and the factor that the values were scaled by.
//
// From the host:
//   GIVEN_MOMENTS  1 if the variance is given, and so counts as it is even below 0

INLINE Real4 statistics_of(Acc acc, int count) {
  Real factor = deviation_factor(acc);
  if (ON(GIVEN_MOMENTS) && acc.z < 0.0f) factor = acc.z + EPSILON < 0.0f ? NOT_A_NUMBER : rsqrt(acc.z + EPSILON);
#ifdef CAREFUL_PRODUCTS
  if (ON(GIVEN_MOMENTS) && ON(VANISHING) && may_be_flushed(acc.z)) {
    Real spread = lifted(acc.z) + product(EPSILON, LIFT);
    factor = spread < 0.0f ? NOT_A_NUMBER : exactly(rsqrt(spread)) * TWO_TO(32);
  }
#endif
  return make_real4(acc.x, acc.y / without_scaling(acc).w, factor, by_scaling(acc, 1.0f, OVER_RESCALE, RESCALE));
}

INLINE Real normalized_value(Real value, Real4 s) {
  if (ELEMENT_TYPE != F16) value = ON(VANISHING) ? product(value, s.w) : value * s.w;
  return (exactly(value - s.x) - s.y) * s.z;
}

#ifdef CAREFUL_PRODUCTS
#define LIFTS_VALUES 1
// Moments that are worked out say by their scaling whether a subnormal can matter.
#define value_watched(watch, value, s) \
  (ON(GIVEN_MOMENTS) ? watched(watched(watch, value), (s).x) : (s).w > 1.0f ? 0u : (watch))

INLINE Real lifted_value(Real value, Real4 s) {
  if (ON(GIVEN_MOMENTS)) return exactly(exactly(product(value, LIFT)) - exactly(product(s.x, LIFT))) * s.z;
  return normalized_value(exactly(product(value, s.w)), make_real4(s.x, s.y, exactly(s.z * LIFT), 1.0f));
}
#endif

// For tensorop 0.3
