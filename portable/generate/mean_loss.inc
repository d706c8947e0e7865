// The mean of class_losses's first row over that of its second. Tiny weights lose their digits, or their products do,
// so there the lifted rows count.
//
// From the host:
//   MEANS_TYPE  f32 or f64
//   WEIGHTED    1 if there are four means, 0 if two

#include "elements.inc"

INLINE uint2 element_at(CONTEXT int index) {
  bool lifted = ON(WEIGHTED) && fabs(REAL_AT(means, MEANS_TYPE, 1)) * LIFT < 1.0f &&
                isfinite(REAL_AT(means, MEANS_TYPE, 2)) && isfinite(REAL_AT(means, MEANS_TYPE, 3));
  int first = lifted ? 2 : 0;
  return element_of(divided(REAL_AT(means, MEANS_TYPE, first), REAL_AT(means, MEANS_TYPE, first + 1)), RESULT_TYPE);
}

#include "generate.inc"

// For tensorop 0.3
