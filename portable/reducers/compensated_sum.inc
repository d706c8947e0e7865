// A sum x of floats, and the sum y of what its additions lost.

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(value_of(bits), 0.0f);
}

INLINE Acc combine(Acc a, Acc b) {
  return MAKE(Acc)(a.x + b.x, a.y + b.y + error_of_sum(a.x, b.x));
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(acc.x + acc.y);
}

// For tensorop 0.3
