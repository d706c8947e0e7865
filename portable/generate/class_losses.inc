// For each target, its class's weight; or with scores of [batch, classes, inner], minus that times its score. Both
// are 0 for the ignored target.
//
// From the host:
//   TARGETS_TYPE                       i32 or i64
//   SCORES_TYPE, WEIGHTS_TYPE          each defined if there is that buffer
//   arg_classes, arg_inner             extents
//   arg_ignored                        the ignored target, if it is one of the classes; else -1

#include "elements.inc"
#include "subnormals.inc"

INLINE uint2 element_at(CONTEXT int index) {
  uint2 bits = ELEMENT(targets, TARGETS_TYPE, index);
  int target = to_int(bits.x);
  // Any other beyond the classes was refused.
  if (bits.y != 0u || !within(target, arg_classes) || target == arg_ignored) return NO_BITS;
  Real loss = to_real(1);
#ifdef WEIGHTS_TYPE
  loss = REAL_AT(weights, WEIGHTS_TYPE, target);
#endif
#ifdef SCORES_TYPE
  loss = -product(loss, REAL_AT(scores, SCORES_TYPE, index + (over_inner(index) * (arg_classes - 1) + target) * arg_inner));
#endif
  return element_of(loss, RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
