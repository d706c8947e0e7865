// A product of floats, held as x times 2^y, so that it neither overflows nor vanishes on the way.

INLINE Acc lift(Bits bits, int position) {
  return fraction_and_exponent(value_of(bits));
}

INLINE Acc combine(Acc a, Acc b) {
  Real both = exactly(a.x * b.x);
  return fabs(both) < 0.5f ? MAKE(Acc)(2.0f * both, a.y + b.y - 1.0f) : MAKE(Acc)(both, a.y + b.y);
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(times_two_to(acc.x, acc.y));
}

// For tensorop 0.3
