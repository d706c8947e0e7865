// softmax and log_softmax, from the reducer log_sum_exp.
//
// From the host:
//   LOGARITHM  1 for log_softmax

INLINE Real4 statistics_of(Acc acc, int count) {
  // The whole row is NaN where its greatest value is not finite.
  Real sum = isfinite(acc.x) ? acc.y : NOT_A_NUMBER;
  return make_real4(acc.x, ON(LOGARITHM) ? natural_log(sum) : 1.0f / sum, 0.0f, 0.0f);
}

INLINE Real normalized_value(Real value, Real4 s) {
  return ON(LOGARITHM) ? exactly(value - s.x) - s.y : decay(exactly(value - s.x)) * s.y;
}

// For tensorop 0.3
