// The activations of recurrent layers, in the order of Activation::Kind.
//
// From the host:
//   ACTIVATION(i)        the kind of each: the forward direction's, then the other's
//   ACTIVATIONS          how many a direction has
//   arg_alpha_beta(i)    the words of each one's alpha and beta
//   CLIPS, arg_clip_low, arg_clip_high  1 if a gate's sum is clipped; the words of that bound

#define ONE to_real(1)

INLINE Real coefficient(CONTEXT int index) {
  return real_from_words(GIVEN(arg_alpha_beta(2 * index), arg_alpha_beta(2 * index + 1)));
}

INLINE Real activation_of(CONTEXT int which, Real x) {
  int kind = ACTIVATION(which);
  Real alpha = coefficient(PASS 2 * which);
  Real beta = coefficient(PASS 2 * which + 1);
  bool negative = x < to_real(0);
  if (kind == 0) return negative ? to_real(0) : x;
  if (kind == 1) return tanh(x);
  if (kind == 3) return alpha * x + beta;
  if (kind == 4) return negative ? alpha * x : x;
  if (kind == 5) return x >= alpha ? x : to_real(0);
  if (kind == 6) return alpha * tanh(beta * x);
  if (kind == 7) return clamp(alpha * x + beta, to_real(0), ONE);
  if (kind == 8) return negative ? alpha * expm1(x) : x;
  if (kind == 9) return clamp(x, to_real(-1e20f), to_real(1e20f)) / (ONE + min(fabs(x), to_real(1e20f)));
  Real decay = exp(-fabs(x));
  return kind == 2 ? (negative ? decay : ONE) / (ONE + decay) : (negative ? to_real(0) : x) + log1p(decay);
}

INLINE Real activated(CONTEXT int direction, int which, Real x) {
  if (is_nan(x)) return x;
  return exactly(direction == 0 ? activation_of(PASS which, x) : activation_of(PASS ACTIVATIONS + which, x));
}

INLINE Real gate(CONTEXT int direction, int which, Real sum) {
  Real bound = real_from_words(GIVEN(arg_clip_low, arg_clip_high));
  return activated(PASS direction, which, CLIPS != 0 && !is_nan(sum) ? clamp(sum, -bound, bound) : sum);
}

// For tensorop 0.3
