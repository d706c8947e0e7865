// softmax and log_softmax, from the reducer log_sum_exp.
//
// From the host:
//   LOGARITHM  1 for log_softmax

INLINE Real of_sum(Real greatest, Real sum) {
  // The whole row is NaN where its greatest value is not finite.
  sum = isfinite(greatest) ? sum : NOT_A_NUMBER;
  return ON(LOGARITHM) ? natural_log(sum) : 1.0f / sum;
}

INLINE Real4 statistics_of(Acc acc, int count) {
  return make_real4(acc.x, of_sum(acc.x, acc.y), 0.0f, 0.0f);
}

INLINE Real normalized_value(Real value, Real4 s) {
  return ON(LOGARITHM) ? exactly(value - s.x) - s.y : decay(exactly(value - s.x)) * s.y;
}

// For tensorop 0.3
