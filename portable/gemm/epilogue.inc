// What every GEMM kernel makes of a sum: scale * sum + beta * addend.
//
// From the host:
//   arg_alpha_low, arg_alpha_high, arg_beta_low, arg_beta_high  the words of alpha and beta
//   CAREFUL_SCALES  defined if one of them is subnormal, or beta can make a subnormal addend normal

#if defined(CAREFUL_SCALES)
#include "subnormals.inc"
#endif

#define ALPHA real_from_words(GIVEN(arg_alpha_low, arg_alpha_high))

// The scale is ALPHA, times those of quantised factors.
INLINE Real finished_sum(WITH_ARGUMENTS Real sum, Real scale, bool adds, Real addend) {
#if defined(CAREFUL_SCALES) && defined(LIFTS_SUBNORMALS)
  Real value = product(sum, scale);
  if (adds) value += product(addend, real_from_words(GIVEN(arg_beta_low, arg_beta_high)));
#else
  Real value = sum * scale;
  if (adds) value = multiply_add(addend, real_from_words(GIVEN(arg_beta_low, arg_beta_high)), value);
#endif
  return value;
}

// For tensorop 0.3
