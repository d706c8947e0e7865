// Reads one channel of an image at a point of the grid. Each step of a coordinate is rounded as in the reference,
// since its last bit picks the nearest pixel.
//
// From the host:
//   DATA_TYPE, GRID_TYPE, RANK  their types; the number of spatial axes
//   TAPS                        along an axis: 1 for nearest, 2 for linear, 4 for cubic
//   OUTSIDE, ALIGNED            one of the three below; 1 if -1 and 1 are the centres of the outer pixels
//   arg_channels, arg_points    in an image of the output
//   arg_extent(axis)            the image's extents
//   arg_period(axis)            the pixels after which its reflections repeat

#include "elements.inc"

#define ZEROS 0
#define BORDER 1
#define REFLECTION 2
#define TAP_BITS (TAPS / 2)

INLINE Real pixel_coordinate(uint2 bits, int extent) {
  Real given = real_of(bits, GRID_TYPE);
  bool infinite = (at_top(words_from_real(given), REAL).y & ~TOP_BIT) >= INFINITE(REAL);
  if (is_nan_element(bits, GRID_TYPE) || (OUTSIDE == REFLECTION && infinite)) given = -1.0f;
  // Neither changes which pixels are read, and both keep their positions small.
  given = OUTSIDE == REFLECTION ? exactly(given - 4.0f * rint(0.25f * given))
                                : clamp(given, to_real(-16), to_real(16));
  Real scaled = exactly(exactly(given + 1.0f) * to_real(extent - ALIGNED));
  return exactly(0.5f * (ALIGNED == 1 ? scaled : exactly(scaled - 1.0f)));
}

// Keys's cubic with a = -0.75 is in factors, so that a small weight keeps its digits.
INLINE Real tap_weight(Real fraction, int tap) {
  Real rest = exactly(1.0f - fraction);
  if (TAPS == 2) return tap == 0 ? rest : fraction;
  Real near = tap < 2 ? fraction : rest;
  Real far = tap < 2 ? rest : fraction;
  // Comparing `tap` with 0 and 3 compiles to a switch on two bits, which Oclgrind gets wrong.
  bool outer = ((tap + 1) & 2) == 0;
  return outer ? -0.75f * near * far * far : far * (1.0f + near - 1.25f * near * near);
}

INLINE int reflected(CONTEXT int axis, int position) {
  if (position < 0) position = ALIGNED - 1 - position;
  position -= over_period(axis, position) * arg_period(axis);
  return position < arg_extent(axis) ? position : arg_period(axis) + ALIGNED - 1 - position;
}

// The bits of the nearest pixel, or the words of a weighted sum.
INLINE uint2 sampled(CONTEXT int index, Real gain) {
  int plane = over_points(index);
  int point = index + (over_channels(plane) - plane) * arg_points;
  int first[RANK];
  Real fraction[RANK];
  UNROLL for (int axis = 0; axis < RANK; ++axis) {
    int at = point * RANK + RANK - 1 - axis;
    Real x = pixel_coordinate(ELEMENT(grid, GRID_TYPE, at), arg_extent(axis));
    first[axis] = to_int(TAPS == 1 ? rint(x) : floor(x)) - TAPS / 4;
    fraction[axis] = exactly(x - floor(x));
  }
  Real sum = 0.0f;
#if RANK <= 2
  UNROLL
#endif
  for (int taps = 0; taps < 1 << (TAP_BITS * RANK); ++taps) {
    int at = plane;
    bool inside = true;
    Real weight = gain;
    UNROLL for (int axis = 0; axis < RANK; ++axis) {
      int tap = taps >> (TAP_BITS * (RANK - 1 - axis)) & (TAPS - 1);
      int position = OUTSIDE == REFLECTION ? reflected(PASS axis, first[axis] + tap) : first[axis] + tap;
      inside = inside && (OUTSIDE != ZEROS || within(position, arg_extent(axis)));
      at = at * arg_extent(axis) + clamp(position, 0, arg_extent(axis) - 1);
      weight *= tap_weight(fraction[axis], tap);
    }
    uint2 pixel = ELEMENT(data, DATA_TYPE, at);
    if (TAPS == 1) return inside ? pixel : NO_BITS;
    sum = multiply_add(weight, real_of(inside ? pixel : NO_BITS, DATA_TYPE), sum);
  }
  return words_from_real(sum);
}

#if TAPS == 1
INLINE uint2 element_at(CONTEXT int index) {
  return sampled(PASS index, to_real(1));
}
#else
#define INTERPOLATES
INLINE Real weighted_sum(CONTEXT int index, Real gain) {
  return real_from_words(sampled(PASS index, gain));
}
#endif

#include "generate.inc"

// For tensorop 0.3
