// A norm of any order, held as its largest term x and the sum y of (term / x)^POWER, so that no power overflows.
//
// From the host:
//   POWER, INVERSE_POWER  the order, and 1 over it

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(fabs(value_of(bits)), 1.0f);
}

INLINE Acc combine(Acc a, Acc b) {
  // Sizes order as their bits do, with NaN last.
  bool a_larger = bits_from_real(a.x) > bits_from_real(b.x);
  Acc large = a_larger ? a : b;
  Acc small = a_larger ? b : a;
  if (small.x == 0.0f || !isfinite(large.x)) return large;
  return MAKE(Acc)(large.x, large.y + small.y * power_of_ratio(small.x, large.x, POWER));
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(acc.x * pow(acc.y, INVERSE_POWER));
}

// For tensorop 0.3
