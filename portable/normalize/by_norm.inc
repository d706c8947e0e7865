// A value over its row's norm, from the reducer scaled_sums. It is divided by the norm's root twice, since the
// reciprocal of a very large or small norm is out of range.

INLINE Real4 statistics_of(Acc acc, int count) {
  return make_real4(inverse_root(acc), 0.0f, 0.0f, 0.0f);
}

INLINE Real normalized_value(Real value, Real4 s) {
  return exactly(ELEMENT_TYPE == F16 ? value * s.x : product(value, s.x)) * s.x;
}

// For tensorop 0.3
