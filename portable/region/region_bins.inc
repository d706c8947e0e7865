// For each region, along y and then along x, four Reals: where it starts in pixels, the size of a bin, the samples
// in a bin, and the bits of its image's number. Each step is rounded as in the reference.
//
// From the host:
//   ROIS_TYPE                      of the regions
//   IMAGES_TYPE                    defined for roi_align; otherwise a region begins with its image
//   arg_scale_low, arg_scale_high  a Real
//   arg_bins(axis)                 the output's extents
//   arg_half_pixel, arg_ratio      0 or 1; the samples in a bin, or 0 for one in each pixel

#include "elements.inc"

// A half goes away from zero.
INLINE Real nearest_whole(Real x) {
  Real whole = trunc(x);
  return exactly(whole + trunc(2.0f * exactly(x - whole)));
}

INLINE uint2 element_at(CONTEXT int index) {
  int region = index >> 3;
  int axis = index >> 2 & 1;
  Real scale = real_from_words(GIVEN(arg_scale_low, arg_scale_high));
#ifdef IMAGES_TYPE
  int image = INDEX_AT(images, IMAGES_TYPE, region);
  int at = 4 * region + 1 - axis;
  Real shift = 0.5f * to_real(arg_half_pixel);
  Real start = exactly(exactly(REAL_AT(rois, ROIS_TYPE, at) * scale) - shift);
  Real size = exactly(exactly(exactly(REAL_AT(rois, ROIS_TYPE, at + 2) * scale) - shift) - start);
  if (arg_half_pixel == 0) size = max(size, to_real(1));
#else
  int image = to_int(REAL_AT(rois, ROIS_TYPE, 5 * region));
  int at = 5 * region + 2 - axis;
  Real start = nearest_whole(exactly(REAL_AT(rois, ROIS_TYPE, at) * scale));
  Real size = max(nearest_whole(exactly(REAL_AT(rois, ROIS_TYPE, at + 2) * scale)) - start + 1.0f, to_real(1));
#endif
  Real bin = divided(size, to_real(axis == 0 ? arg_bins(0) : arg_bins(1)));
  Real samples = arg_ratio > 0 ? to_real(arg_ratio) : max(ceil(bin), to_real(0));
  // Comparing `index & 3` compiles to a switch on two bits, which Oclgrind gets wrong.
  if ((index & 1) == 0) return words_from_real((index & 2) == 0 ? start : samples);
  return (index & 2) == 0 ? words_from_real(bin) : make_uint2(to_uint(image), 0u);
}

#include "generate.inc"

// For tensorop 0.3
