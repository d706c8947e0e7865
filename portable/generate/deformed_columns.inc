// The im2col matrix of a deformable convolution, [images, channels, taps, windows]: each tap is moved by its
// offset, and read by linear interpolation among zeros.
//
// From the host:
//   DATA_TYPE, OFFSETS_TYPE, RANK    their types; the number of spatial axes
//   MASK_TYPE                        defined if there is a mask
//   arg_sharing                      the channels that share their offsets
//   arg_all_taps, arg_all_windows    in a plane
//   arg_extent(axis), arg_taps(axis), arg_windows(axis), arg_stride(axis), arg_dilation(axis), arg_pad(axis)

#include "elements.inc"
#include "subnormals.inc"

// An offset this large is outside any image.
#define FAR 536870912.0f

#define INTERPOLATES
INLINE Real weighted_sum(CONTEXT int index, Real gain) {
  int row = over_all_windows(index);
  int own_window = index - row * arg_all_windows;
  int plane = over_all_taps(row);
  int tap = row - plane * arg_all_taps;
  int moved = over_sharing(plane) * arg_all_taps + tap;

  int first[RANK];
  Real fraction[RANK];
  int window = own_window;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    int at = (moved * RANK + axis) * arg_all_windows + own_window;
    uint2 bits = ELEMENT(offsets, OFFSETS_TYPE, at);
    Real offset = is_nan_element(bits, OFFSETS_TYPE) ? to_real(FAR) : real_of(bits, OFFSETS_TYPE);
    offset = clamp(offset, to_real(-FAR), to_real(FAR));
    int other_windows = over_windows(axis, window);
    int other_taps = over_taps(axis, tap);
    first[axis] = (window - other_windows * arg_windows(axis)) * arg_stride(axis) +
                  (tap - other_taps * arg_taps(axis)) * arg_dilation(axis) - arg_pad(axis) + to_int(floor(offset));
    fraction[axis] = exactly(offset - floor(offset));
    window = other_windows;
    tap = other_taps;
  }

  Real sum = 0.0f;
  Real raised = 0.0f;
  UNROLL for (int corner = 0; corner < 1 << RANK; ++corner) {
    int at = plane;
    bool inside = true;
    Real weight = gain;
    UNROLL for (int axis = 0; axis < RANK; ++axis) {
      int after = corner >> (RANK - 1 - axis) & 1;
      inside = inside && within(first[axis] + after, arg_extent(axis));
      at = at * arg_extent(axis) + clamp(first[axis] + after, 0, arg_extent(axis) - 1);
      weight *= after == 1 ? fraction[axis] : exactly(1.0f - fraction[axis]);
    }
    Real pixel = real_of(inside ? ELEMENT(data, DATA_TYPE, at) : NO_BITS, DATA_TYPE);
    sum = multiply_add(weight, pixel, sum);
    raised = multiply_add(weight, exactly(product(pixel, to_real(LIFT))), raised);
  }
#ifdef MASK_TYPE
  int masked = moved * arg_all_windows + own_window;
  sum = product(sum, REAL_AT(mask, MASK_TYPE, masked));
  raised = product(raised, REAL_AT(mask, MASK_TYPE, masked));
#endif
#ifdef LIFTS_SUBNORMALS
  // A subnormal sample may have a normal product with its filter.
  if (isfinite(raised)) return lowered(raised);
#endif
  return sum;
}

#include "generate.inc"

// For tensorop 0.3
