// Functions of one Real that the host gives as Exprs: the activations of a recurrence's gates.
//
// From the host:
//   ACTIVATIONS  statements that return function number `which` of `x`

#include "formulas.inc"

INLINE Real activated(WITH_ARGUMENTS int which, Real x) {
  ACTIVATIONS;
}

// For tensorop 0.3
