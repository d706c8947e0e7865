// The moments of a channel, from the buffers `means` and `variances`.
//
// From the host:
//   MEANS_TYPE  the type of both

#include "types.inc"

INLINE Real4 given_moments(CONTEXT int channel) {
  Bits mean = LOAD_ELEMENT(means, channel, BYTES_OF(MEANS_TYPE), BYTES_OF(MEANS_TYPE));
  Bits variance = LOAD_ELEMENT(variances, channel, BYTES_OF(MEANS_TYPE), BYTES_OF(MEANS_TYPE));
  return make_real4(REAL_OF(mean, MEANS_TYPE), 0.0f, REAL_OF(variance, MEANS_TYPE), 1.0f);
}

// For tensorop 0.3
