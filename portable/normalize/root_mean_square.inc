// A value over its row's root mean square, from the bare sum of scaled_squares.
//
// From the host:
//   ROW_LENGTH  if defined, the count, where a launch has only a part of each row

INLINE Real4 statistics_of(Acc acc, int count) {
#ifdef ROW_LENGTH
  Real mean = SQUARES(acc) / ROW_LENGTH;
#else
  Real mean = SQUARES(acc) / to_real(count);
#endif
  // Dividing each value by all of RESCALE would lose a small one beside a huge one.
  Real factor = rsqrt(mean + epsilon_for(acc)) * by_scaling(acc, 1.0f, 4.0f * OVER_RESCALE, 1.0f);
  return make_real4(factor, by_scaling(acc, 1.0f, 0.25f, RESCALE), 0.0f, 0.0f);
}

#define PROPORTIONAL
INLINE Real normalized_value(Real value, Real4 s) {
  if (ELEMENT_TYPE != F16) value = exactly(ON(VANISHING) ? product(value, s.y) : value * s.y);
  return value * s.x;
}

// For tensorop 0.3
