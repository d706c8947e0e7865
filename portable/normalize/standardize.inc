// The distance from the mean in deviations, from the moments of scaled_squares. The statistics are the pivot, the
// mean's distance from that, 1 over the deviation, and the factor that the values were scaled by.
//
// From the host:
//   GIVEN_MOMENTS  1 if the variance is given, and so counts as it is even below 0

INLINE Real4 statistics_of(Acc acc, int count) {
  Real factor = inverse_deviation(without_scaling(acc), epsilon_for(acc));
  if (ON(GIVEN_MOMENTS) && acc.z < 0.0f) factor = acc.z + EPSILON < 0.0f ? NOT_A_NUMBER : rsqrt(acc.z + EPSILON);
  return make_real4(acc.x, acc.y / without_scaling(acc).w, factor, by_scaling(acc, 1.0f, OVER_RESCALE, RESCALE));
}

INLINE Real normalized_value(Real value, Real4 s) {
  if (ELEMENT_TYPE != F16) value = ON(VANISHING) ? product(value, s.w) : value * s.w;
  return (exactly(value - s.x) - s.y) * s.z;
}

// For tensorop 0.3
