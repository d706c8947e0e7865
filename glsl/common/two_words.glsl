// An integer sum that does not wrap, held as a low word x and a high word y.
//
// From the host:
//   TWO_WORDS_SIGNED  if defined, 1 for two's complement and 0 for unsigned values

#ifdef TWO_WORDS_SIGNED
Acc two_words(Bits value) {
  return Acc(value, bool(TWO_WORDS_SIGNED) ? uint(int(value) >> 31) : 0u);
}

Acc add_two_words(Acc a, Acc b) {
  uint low = a.x + b.x;
  return Acc(low, a.y + b.y + (low < a.x ? 1u : 0u));
}

// Truncates. The quotient fits one word, as a mean does. The sign is hidden as in signed_quotient.
Bits two_word_quotient(Acc sum, Bits divisor_low, Bits divisor_high) {
  uint negative = (bool(TWO_WORDS_SIGNED) ? uint(int(sum.y) >> 31) : 0u) ^ unknown_zero;
  Acc size = add_two_words(sum ^ negative, Acc(negative & 1u, 0u));
  if (size.y == 0u && divisor_high == 0u) return ((size.x / max(divisor_low, 1u)) ^ negative) - negative;
  Acc minus_divisor = add_two_words(Acc(~divisor_low, ~divisor_high), Acc(1u, 0u));
  Acc rest = Acc(size.y, 0u);
  uint whole = 0u;
  for (int bit = 31; bit >= 0; --bit) {
    rest = add_two_words(rest, rest) | Acc(size.x >> bit & 1u, 0u);
    Acc less = add_two_words(rest, minus_divisor);
    bool fits = less.y >> 31 == 0u;
    rest = fits ? less : rest;
    whole = 2u * whole + (fits ? 1u : 0u);
  }
  return (whole ^ negative) - negative;
}
#endif

// For tensorop 0.3
