// Packs given means and variances into one buffer of moments, for a device that cannot bind both beside the
// other operands of normalize_apply. A work item packs one channel.
//
// From the host:
//   arg_channels  how many there are of each

#include "given_moments.inc"

INLINE void work(CONTEXT int group, int item) {
  if (global_id() < arg_channels) totals[global_id()] = given_moments(PASS global_id());
}

// For tensorop 0.3
