// A sum of exponentials, held as the greatest argument x and the sum y of exp(argument - x).

#if REAL_BYTES == 8
#define LOG2_E 1.4426950408889634
#else
#define LOG2_E 1.44269504f
#endif
#define SUM_OF_EXPONENTIALS

// For arguments up to 0. Rounding the product costs no more than rounding the argument did.
INLINE Real decay(Real argument) {
  return exp2(argument * LOG2_E);
}

INLINE Acc lift(Bits bits, int position) {
  return MAKE(Acc)(value_of(bits), 1.0f);
}

INLINE Acc combine(Acc a, Acc b) {
  Real fade = a.x == b.x ? 1.0f : decay(-fabs(a.x - b.x));
  return a.x >= b.x ? MAKE(Acc)(a.x, a.y + b.y * fade) : MAKE(Acc)(b.x, b.y + a.y * fade);
}

INLINE Bits finish(Acc acc, int count) {
  return result_of(acc.x + natural_log(acc.y));
}

// For tensorop 0.3
