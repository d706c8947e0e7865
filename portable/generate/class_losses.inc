// For each target, minus its class's weight times its score in [batch, classes, inner], or 0 for the ignored target.
// A mean has a second row, of the weights. With weights it has both rows again, with those lifted for mean_loss.
//
// From the host:
//   TARGETS_TYPE, SCORES_TYPE            i32 or i64; a float type
//   WEIGHTS_TYPE                         defined if there are weights
//   arg_targets, arg_classes, arg_inner  extents
//   arg_ignored                          the ignored target, if it is one of the classes; else -1

#include "elements.inc"
#include "subnormals.inc"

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
  return element_of(-product(weight, REAL_AT(scores, SCORES_TYPE, scored)), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
