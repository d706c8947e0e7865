// The total of neighbouring elements of `input`, on a processor. It takes them in blocks, which keeps sums
// short and a second pass in the cache.

#define BLOCK 512
#define VALUE_AT(position) value_of(input_element(PASS position))
#define QUICK_AT(position) quick_lift(input_element(PASS position), position)

INLINE Acc careful_total(CONTEXT int first, int end) {
  Acc total = IDENTITY;
  NO_UNROLL for (int i = first; i < end; ++i) total = combine(total, lift(input_element(PASS i), i));
  return total;
}

#if defined(SUM_OF_EXPONENTIALS)
// Compilers vectorise the maximum of integers, and not that of floats.
INLINE Bits order_key(Bits bits) {
  return bits ^ (sign_mask(bits) | ~(~(Bits)0 >> 1));
}

INLINE Acc quick_total(CONTEXT int first, int end) {
  Bits most = 0;
  VECTORIZE for (int i = first; i < end; ++i) most = max(most, order_key(bits_from_real(VALUE_AT(i))));
  const Real greatest = real_from_bits(~order_key(~most));
  Real sum = 0;
  VECTORIZE for (int i = first; i < end; ++i) sum +=
      decay(VALUE_AT(i) == greatest ? 0 : VALUE_AT(i) - greatest);
  return (Acc)(greatest, sum);
}
#elif defined(MOMENTS) && MOMENTS
// The mean is found from the first value, so that it is exact where all are equal.
INLINE Acc quick_total(CONTEXT int first, int end) {
  const Real start = VALUE_AT(first);
  Real apart = 0;
  VECTORIZE for (int i = first; i < end; ++i) apart += VALUE_AT(i) - start;
  const Real pivot = start + apart / (end - first);
  Real distances = 0;
  Real squares = 0;
  VECTORIZE for (int i = first; i < end; ++i) {
    const Real distance = VALUE_AT(i) - pivot;
    distances += distance;
    squares += distance * distance;
  }
  return (Acc)(pivot, distances, squares, end - first);
}
#elif defined(PLAIN_TERM)
INLINE Acc quick_total(CONTEXT int first, int end) {
  Real sum = 0;
  VECTORIZE for (int i = first; i < end; ++i) sum += PLAIN_TERM(VALUE_AT(i));
  return plain_sum_serves(sum) ? from_plain_sum(sum) : careful_total(PASS first, end);
}
#elif defined(ONE_INSTRUCTION)
INLINE Acc quick_total(CONTEXT int first, int end) {
  Acc total = IDENTITY;
  VECTORIZE for (int i = first; i < end; ++i) total = quick_combine(total, QUICK_AT(i));
  return total;
}
#else
// With several running totals, no step waits for the one before.
#define TOTALS 8

INLINE Acc quick_total(CONTEXT int next, int end) {
  Acc totals[TOTALS];
  UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = IDENTITY;
  for (; next + TOTALS <= end; next += TOTALS) {
    UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = quick_combine(totals[i], QUICK_AT(next + i));
  }
  for (; next < end; ++next) totals[0] = quick_combine(totals[0], QUICK_AT(next));
  UNROLL for (int i = TOTALS - 1; i > 0; --i) totals[i / 2] = quick_combine(totals[i / 2], totals[i]);
  return totals[0];
}
#endif

INLINE Acc block_total(CONTEXT int first, int end) {
  const Acc total = quick_total(PASS first, end);
#ifdef MAY_NEED_CARE
  // The words are no longer at hand, so zeros count as faint too.
  if (needs_care(with_trace(total, word_chunk(1u)))) return careful_total(PASS first, end);
#endif
  return total;
}

// Blocks are added up in two levels, for the same reason.
INLINE Acc line_total(CONTEXT int first, int count) {
  Acc total = IDENTITY;
  Acc recent = IDENTITY;
  NO_UNROLL for (int done = 0; done < count; done += BLOCK) {
    const Acc block = block_total(PASS first + done, first + done + min(BLOCK, count - done));
    recent = done % (64 * BLOCK) == 0 ? block : combine(recent, block);
    if (count - done > BLOCK && (done + BLOCK) % (64 * BLOCK) != 0) continue;
    total = done < 64 * BLOCK ? recent : combine(total, recent);
  }
  return total;
}

// For tensorop 0.3
