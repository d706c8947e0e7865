// The mean of integers, truncated. Their sum has twice the width of Bits: a low part x and a high part y.
//
// From the host:
//   TERMS_LOW, TERMS_HIGH  if defined, the two parts of a count that an int cannot hold

#define SIGN_OF(bits) (IS_SIGNED(ELEMENT_TYPE) ? sign_mask(bits) : to_bits(0))
#define LOW_ONLY(bits) MAKE(Acc)(bits, to_bits(0))

INLINE Acc lift(Bits bits, int position) {
  Bits term = INTEGER_OF(bits, ELEMENT_TYPE);
  return MAKE(Acc)(term, SIGN_OF(term));
}

INLINE Acc combine(Acc a, Acc b) {
  Bits low = a.x + b.x;
  return MAKE(Acc)(low, a.y + b.y + carry_of(a.x, low));
}

// The quotient fits Bits, as a mean does.
INLINE Bits wide_quotient(Acc size, Acc divisor) {
  if (size.y == 0u && divisor.y == 0u) return size.x / max(divisor.x, to_bits(1));
  Acc minus_divisor = combine(~divisor, LOW_ONLY(to_bits(1)));
  Acc rest = LOW_ONLY(size.y);
  Bits whole = to_bits(0);
  for (int bit = BITS_WIDTH - 1; bit >= 0; --bit) {
    rest = combine(rest, rest) | LOW_ONLY(size.x >> bit & 1u);
    Acc less = combine(rest, minus_divisor);
    bool fits = less.y >> (BITS_WIDTH - 1) == 0u;
    rest = fits ? less : rest;
    // Shifting `whole` instead compiles to a funnel shift, which Oclgrind lacks.
    whole |= fits ? to_bits(1) << bit : to_bits(0);
  }
  return whole;
}

INLINE Bits finish(Acc acc, int count) {
#ifdef TERMS_LOW
  Acc divisor = MAKE(Acc)(TERMS_LOW, TERMS_HIGH);
#else
  Acc divisor = LOW_ONLY(to_bits(count));
#endif
  // The sign is hidden, since NVIDIA's GLSL compiler gets -(-a / b) of unsigned integers wrong.
  Bits negative = opaque(SIGN_OF(acc.y));
  Bits mean = (wide_quotient(combine(acc ^ negative, LOW_ONLY(negative & 1u)), divisor) ^ negative) - negative;
  return BYTES_OF(RESULT_TYPE) == 8 ? mean : mean & low_bytes(BYTES_OF(RESULT_TYPE));
}

// For tensorop 0.3
