// 2^31 exp(logit - the row's greatest), as an integer that is the same on every device. It is cut into pieces,
// so that their running sums fit a word.
//
// From the host:
//   LOGITS_TYPE, GREATEST_TYPE  the same float type
//   PIECES                      2 or 4
//   arg_classes                 the length of a row

#include "elements.inc"

INLINE uint weight_of(uint2 logit, uint2 top) {
  if (same_words(sort_key(logit, LOGITS_TYPE), sort_key(top, LOGITS_TYPE))) return TOP_BIT;
  Real halvings = exactly(exactly(real_of(top, LOGITS_TYPE) - real_of(logit, LOGITS_TYPE)) * 1.44269502f);
  if (is_nan_element(words_from_real(halvings), REAL) || halvings >= 32.0f) return 0u;
  uint scaled = to_uint(halvings * 16777216.0f);
  uint exponent = high_product(scaled << 8, 0xb17217f7u);
  uint weight = TOP_BIT;
  UNROLL for (uint term = 10u; term > 0u; --term) weight = TOP_BIT - high_product(weight, exponent) / term;
  return weight >> (scaled >> 24);
}

INLINE uint2 element_at(CONTEXT int index) {
  int at = index / PIECES;
  int row = over_classes(at);
  uint weight = weight_of(ELEMENT(logits, LOGITS_TYPE, at), ELEMENT(greatest, GREATEST_TYPE, row));
  return make_uint2(weight >> (32 / PIECES * (index % PIECES)) & ((1u << (32 / PIECES)) - 1u), 0u);
}

#include "generate.inc"

// For tensorop 0.3
