// For interpolation. Weights of both signs can take a sum beyond the range on the way to a result within it, and so
// can the rounding of any weights. Such a sum is taken again, with the weights divided by OVERSHOOT.

#define OVERSHOOT to_real(256)

// Undoes that. What is beyond the range by no more than rounding explains becomes the largest value.
INLINE Real grown_back(Real shrunk) {
  Real rounding = REAL_BYTES == 8 ? 3e-14f : 1.5e-5f;
  Real least = exactly(shrunk - shrunk * rounding) * OVERSHOOT;
  return isfinite(least) ? scaled_back(shrunk, OVERSHOOT) : exactly(shrunk) * OVERSHOOT;
}

// For tensorop 0.3
