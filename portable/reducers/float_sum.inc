// A plain sum of floats.

INLINE Acc lift(Bits bits, int position) {
  return term_of(value_of(bits));
}

#define ONE_INSTRUCTION
INLINE Acc combine(Acc a, Acc b) {
  return a + b;
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(value_of_sum(acc, count));
}

// For tensorop 0.3
