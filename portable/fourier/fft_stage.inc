// One stage of the transforms in fft_pass, which includes it as a block for each STAGE. It joins RADIX transforms of
// length SPAN into one. A butterfly reads points that are SIZE / RADIX apart, and writes points that are SPAN apart, so
// no stage reorders. All are read into registers first, so one array of local memory serves.
//
// From the host:
//   STAGES, RADIX_OF(stage), SPAN_OF(stage)  how many there are, and what each joins
//   TABLE_OF(stage)                          where `tables` has its RADIX roots of unity, and then its twiddles

#if STAGE < STAGES
#define RADIX RADIX_OF(STAGE)
#define SPAN SPAN_OF(STAGE)
#define BUTTERFLIES (SIZE / RADIX)
#define TURNS ((LINES * BUTTERFLIES + GROUP_SIZE - 1) / GROUP_SIZE)
// For the preprocessor, since each barrier under a condition doubles the time that PoCL takes to compile.
#define SHARES_RESULTS (STAGE < STAGES - 1 || IN_PAIRS)
#define ROOT(k) TABLE_AT(TABLE_OF(STAGE) + (k))
{
  bool loads = STAGE == 0 && is_first;
  bool stores = STAGE == STAGES - 1 && is_last && !ON(IN_PAIRS);
  bool across = loads ? ON(LOADS_ACROSS) : stores && ON(STORES_ACROSS);
  Complex held[TURNS][RADIX];
  UNROLL for (int turn = 0; turn < TURNS; ++turn) {
    int2 at = butterfly_place(turn, BUTTERFLIES, across);
    UNROLL for (int i = 0; i < RADIX; ++i) {
      int point = at.y + i * BUTTERFLIES;
#if STAGE == 0
      if (loads) held[turn][i] = loaded(PASS at.x, point);
#endif
      if (!loads) held[turn][i] = points[slot_of(at.x, point)];
      if (ON(SHRINKS) && is_first) held[turn][i] = scaled(held[turn][i], RADIX > 8 ? 0.0625f : RADIX > 4 ? 0.125f : RADIX > 2 ? 0.25f : 1.0f / to_float(RADIX));
      if (STAGE > 0 && i > 0) held[turn][i] = times(held[turn][i], ROOT(RADIX + (i - 1) * SPAN + modulo_constant(at.y, SPAN)));
    }
  }
#if STAGE > 0 && SHARES_RESULTS || TWICE
  SYNCHRONIZE();
#endif
  UNROLL for (int turn = 0; turn < TURNS; ++turn) {
    Complex bins[RADIX];
    if (RADIX % 2 == 0) {
      // Decimation in frequency, which leaves the bins in bit-reversed order.
      UNROLL for (int level = 0; level < 4; ++level) {
        UNROLL for (int i = 0; i < RADIX; ++i) {
          int apart = RADIX >> (level + 1);
          if (apart == 0 || (i & apart) != 0) continue;
          Complex difference = held[turn][i] - held[turn][i | apart];
          held[turn][i] += held[turn][i | apart];
          int angle = (i & (apart - 1)) << level;
          if (4 * angle >= RADIX) difference = times_minus_i(difference);
          if (4 * angle % RADIX != 0) difference = times(difference, ROOT(4 * angle % RADIX / 4));
          held[turn][i | apart] = difference;
        }
      }
      UNROLL for (int k = 0; k < RADIX; ++k) bins[k] = held[turn][((k & 1) * 8 + (k & 2) * 2 + (k & 4) / 2 + k / 8) * RADIX / 16];
    } else {
      // Bins k and RADIX - k share their products.
      UNROLL for (int k = 0; k <= RADIX / 2; ++k) {
        Complex cosines = held[turn][0];
        Complex sines = complex_of(to_real(0), to_real(0));
        UNROLL for (int i = 1; i <= RADIX / 2; ++i) {
          Complex root = k == 0 ? complex_of(to_real(1), to_real(0)) : ROOT(i * k % RADIX);
          cosines = multiply_add(held[turn][i] + held[turn][RADIX - i], complex_of(root.re, root.re), cosines);
          if (k > 0) sines = multiply_add(held[turn][i] - held[turn][RADIX - i], complex_of(root.im, root.im), sines);
        }
        bins[k] = k == 0 ? cosines : cosines - times_minus_i(sines);
        if (k > 0) bins[(RADIX - k) % RADIX] = cosines + times_minus_i(sines);
      }
    }
    int2 at = butterfly_place(turn, BUTTERFLIES, across);
    int first = at.y * RADIX - modulo_constant(at.y, SPAN) * (RADIX - 1);
    bool is_own = (turn + 1) * GROUP_SIZE <= LINES * BUTTERFLIES || turn * GROUP_SIZE + local_id() < LINES * BUTTERFLIES;
    UNROLL for (int k = 0; k < RADIX; ++k) {
      int point = first + k * SPAN;
#if STAGE == STAGES - 1
      if (!is_last) bins[k] = filtered(PASS point, bins[k]);
      if (is_own && stores) store_point(PASS at.x, point, bins[k]);
#endif
      if (is_own && !stores) points[slot_of(at.x, point)] = bins[k];
    }
  }
#if SHARES_RESULTS || TWICE
  SYNCHRONIZE();
#endif
}
#undef RADIX
#undef SPAN
#undef BUTTERFLIES
#undef TURNS
#undef SHARES_RESULTS
#undef ROOT
#endif
#undef STAGE

// For tensorop 0.3
