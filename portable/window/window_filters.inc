// Makes a sum over a window a depthwise convolution: each channel of each plane has a filter.
//
// From the host:
//   FILTER_TAPS                     weights in a filter; what follows is defined only with it
//   WEIGHTS_BYTES, WEIGHTS_CHUNK    the size of a weight, and of one load
//   WEIGHTS_BY_TAP                  0, or the chunks from one tap to the next where the weights have been
//                                   transposed so that neighbours read them side by side
//   BIAS                            1 if each filter has a value to start from
//   arg_filter_planes               planes after which the filters repeat

#ifdef FILTER_TAPS
#define FACTOR_TYPE ELEMENT_TYPE
#include "subnormal_factors.inc"

#define WEIGHTED 1
#define WEIGHTS_LANES (WEIGHTS_CHUNK / WEIGHTS_BYTES)
#define FIRST_FILTER(plane, channel_group) \
  (((plane - over_filter_planes(plane) * arg_filter_planes) * arg_channel_groups + channel_group) * CHANNELS)

// `place` counts from one slice of the item's first filter. A chunk is one weight if there are more slices.
INLINE Acc weight(CONTEXT int first_filter, int slice, int place) {
  int filter_chunk = divide_by_constant(first_filter, WEIGHTS_LANES);
  int index = WEIGHTS_BY_TAP != 0 ? place % FILTER_TAPS * WEIGHTS_BY_TAP + filter_chunk
                                  : filter_chunk * FILTER_TAPS + slice * TAPS_Y * TAPS_X + place / WEIGHTS_LANES;
  int lane = WEIGHTS_BY_TAP != 0 ? place / FILTER_TAPS : place % WEIGHTS_LANES;
  return lift(element(LOAD_CHUNK(weights, index, WEIGHTS_CHUNK), lane, WEIGHTS_BYTES), 0);
}
#else
#define WEIGHTED 0
#define BIAS 0
#define FIRST_FILTER(plane, channel_group) 0
#endif

#if BIAS
#define START(index) lift(LOAD_ELEMENT(bias, index, WEIGHTS_BYTES, WEIGHTS_BYTES), 0)
#else
#define START(index) IDENTITY
#endif

#ifdef CAREFUL_PRODUCTS
// The result of the window whose first tap is at z, y and x, for one of the work item's filters.
INLINE Bits filtered_with_care(CONTEXT int first_filter, int own_filter, int plane, int z, int y, int x, int channel) {
  Real sum = START(first_filter + own_filter);
  NO_UNROLL for (int tap = OPAQUE_ZERO; tap < FILTER_TAPS; ++tap) {
    int slice = tap / (TAPS_Y * TAPS_X);
    int place = tap % (TAPS_Y * TAPS_X);
    int position = position_at(PASS plane, z + slice * arg_dilation(Z), y + place / TAPS_X * DILATION_Y,
                               x + place % TAPS_X * DILATION_X, channel);
    Real value = value_of(input_element(PASS max(position, 0)));
    sum = plus_product(sum, position < 0 ? 0.0f : value, weight(PASS first_filter, slice, own_filter * FILTER_TAPS + place));
  }
  return result_of(sum);
}
#endif

// For tensorop 0.3
