// For each target, minus its class's weight times its score in [batch, classes, inner], or 0 for the ignored target.
// A mean has a second row, of the weights. With weights it has both rows again, with those lifted for mean_loss.
//
// From the host:
//   TARGETS_TYPE, SCORES_TYPE            i32 or i64; a float type
//   WEIGHTS_TYPE                         defined if there are weights
//   TOTALS_TYPE                          defined if the scores are logits, with the totals of log_sum_exp.inc
//   arg_targets, arg_classes, arg_inner  extents
//   arg_ignored                          the ignored target, if it is one of the classes; else -1

#include "elements.inc"
#include "reducing.inc"

INLINE uint2 element_at(CONTEXT int index) {
  int row = over_targets(index);
  int at = index - row * arg_targets;
  uint2 bits = ELEMENT(targets, TARGETS_TYPE, at);
  int target = to_int(bits.x);
  // Any other beyond the classes was refused.
  if (bits.y != 0u || !within(target, arg_classes) || target == arg_ignored) return NO_BITS;
  Real weight = to_real(1);
#ifdef WEIGHTS_TYPE
  weight = REAL_AT(weights, WEIGHTS_TYPE, target);
  if (row >= 2) weight = exactly(product(weight, to_real(LIFT)));
#endif
  if ((row & 1) == 1) return element_of(weight, RESULT_TYPE);
  int scored = at + (over_inner(at) * (arg_classes - 1) + target) * arg_inner;
  Real score = REAL_AT(scores, SCORES_TYPE, scored);
#ifdef TOTALS_TYPE
  Real greatest = REAL_AT(totals, TOTALS_TYPE, 2 * at);
  score = exactly(exactly(score - greatest) - natural_log(REAL_AT(totals, TOTALS_TYPE, 2 * at + 1)));
  if (!isfinite(greatest)) score = to_real(as_float(0x7fc00000u));
#endif
  return element_of(-product(weight, score), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
