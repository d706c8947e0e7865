// An integer sum that does not wrap, held as a low word x and a high word y.
//
// From the host:
//   TWO_WORDS_SIGNED  if defined, 1 for two's complement and 0 for unsigned values

#ifdef TWO_WORDS_SIGNED
#define WORD_BITS (8 * (int)sizeof(Bits))

INLINE Acc two_words(Bits value) {
  return (Acc)(value, TWO_WORDS_SIGNED ? 0 - (value >> (WORD_BITS - 1)) : 0);
}

INLINE Acc add_two_words(Acc a, Acc b) {
  const Bits low = a.x + b.x;
  // Oclgrind takes the carry for 255 where it comes from a comparison that was vectorised.
  const Bits carry = min(sub_sat(a.x, low), (Bits)1);
  return (Acc)(low, a.y + b.y + carry);
}

// Truncates. The quotient fits one word, as a mean does.
INLINE Bits two_word_quotient(Acc sum, Bits divisor_low, Bits divisor_high) {
  const Bits sign = TWO_WORDS_SIGNED ? 0 - (sum.y >> (WORD_BITS - 1)) : 0;
  const Acc size = add_two_words(sum ^ sign, (Acc)(sign & 1, 0));
  if (size.y == 0 && divisor_high == 0) return ((size.x / divisor_low) ^ sign) - sign;
  const Acc minus_divisor = add_two_words((Acc)(~divisor_low, ~divisor_high), (Acc)(1, 0));
  Acc rest = (Acc)(size.y, 0);
  Bits whole = 0;
  for (int bit = WORD_BITS - 1; bit >= 0; --bit) {
    rest = add_two_words(rest, rest) | (Acc)(size.x >> bit & 1, 0);
    const Acc less = add_two_words(rest, minus_divisor);
    const bool fits = less.y >> (WORD_BITS - 1) == 0;
    rest = fits ? less : rest;
    // Shifting `whole` instead compiles to a funnel shift, which Oclgrind lacks.
    whole |= fits ? (Bits)1 << bit : 0;
  }
  return (whole ^ sign) - sign;
}
#endif

// For tensorop 0.3
