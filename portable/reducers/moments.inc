// Moments are held as a pivot x, the sums y and z of the distances from it and of their squares, and the
// count w. The pivot follows the mean, so that data far from zero loses nothing to cancellation.

INLINE Real4 merge_moments(Real4 a, Real4 b) {
  Real4 many = a.w >= b.w ? a : b;
  Real4 few = a.w >= b.w ? b : a;
  if (few.w == 0.0f) return many;
  Real apart = few.x - many.x;
  Real4 both = make_real4(many.x, many.y + (few.y + few.w * apart),
                          many.z + (few.z + apart * (2.0f * few.y + few.w * apart)), many.w + few.w);
  // Counts within a vector are constants, so its elements pay for no division.
  if (few.w == 1.0f && both.w <= 16.0f) return both;
  Real pivot = exactly(both.x + both.y / both.w);
  Real moved = exactly(pivot - both.x);
  return make_real4(pivot, both.y - both.w * moved, both.z - moved * (2.0f * both.y - both.w * moved), both.w);
}

INLINE Real inverse_deviation(Real4 moments, Real epsilon) {
  Real residual = moments.y / moments.w;
  Real variance = moments.z / moments.w - residual * residual;
  // A shader's compiler may take this for max, which drops a NaN.
  Real spread = variance < 0.0f ? 0.0f : variance;
  return is_nan(variance) ? variance : rsqrt(spread + epsilon);
}

// For tensorop 0.3
