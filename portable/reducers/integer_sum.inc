// A sum or a product of integers, which wraps. A mean truncates, and its sum must not wrap.
//
// From the host:
//   MULTIPLIES  1 for a product

// Rounded down.
INLINE Bits integer_root(Bits square) {
  Bits root = to_bits(0);
  for (int bit = BITS_WIDTH / 2 - 1; bit >= 0; --bit) {
    Bits larger = root | to_bits(1) << bit;
    root = larger * larger <= square ? larger : root;
  }
  return root;
}

INLINE Acc lift(Bits bits, int position) {
  Bits term = INTEGER_OF(bits, ELEMENT_TYPE);
  if (ON(OF_SIZES) && IS_SIGNED(ELEMENT_TYPE)) term = (term ^ sign_mask(term)) - sign_mask(term);
  return ON(OF_SQUARES) ? term * term : term;
}

#define ONE_INSTRUCTION
INLINE Acc combine(Acc a, Acc b) {
  return ON(MULTIPLIES) ? a * b : a + b;
}

INLINE Bits finish(Acc acc, int count) {
#if TAKES_MEAN
  // The sign is hidden, since NVIDIA's GLSL compiler gets -(-a / b) of unsigned integers wrong.
  Bits negative = IS_SIGNED(ELEMENT_TYPE) ? opaque(sign_mask(acc)) : to_bits(0);
  acc = ((((acc ^ negative) - negative) / to_bits(count)) ^ negative) - negative;
#elif TAKES_ROOT
  acc = integer_root(acc);
#endif
  return BYTES_OF(RESULT_TYPE) == 8 ? acc : acc & low_bytes(BYTES_OF(RESULT_TYPE));
}

// For tensorop 0.3
