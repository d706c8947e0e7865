// Makes a sum over a window a depthwise convolution: each channel of each plane has a filter.
//
// From the host:
//   FILTER_TAPS                     weights in a filter; what follows is defined only with it
//   WEIGHT_BYTES, WEIGHT_CHUNK, WEIGHT_UNIT  the size of a weight; the bytes of one load, and their type
//   WEIGHTS_BY_TAP                  0, or the chunks from one tap to the next where the weights have been
//                                   transposed so that neighbours read them side by side
//   BIAS                            1 if each filter has a value to start from
//   arg_filter_planes               planes after which the filters repeat

#ifdef FILTER_TAPS
#define WEIGHTED 1
#define WEIGHT_LANES (WEIGHT_CHUNK / WEIGHT_BYTES)
#define FIRST_FILTER(plane, channel_group) \
  (((plane - over_filter_planes(plane) * arg_filter_planes) * arg_channel_groups + channel_group) * CHANNELS)

// `place` counts from one slice of the item's first filter. A chunk is one weight if there are more slices.
INLINE Acc weight(global const void* weights, int filter, int slice, int place) {
  if (WEIGHTS_BY_TAP) {
    const int index = place % FILTER_TAPS * WEIGHTS_BY_TAP + (uint)filter / WEIGHT_LANES;
    return lift(element(load_chunk(weights, index, WEIGHT_CHUNK), place / FILTER_TAPS, WEIGHT_BYTES), 0);
  }
  const int first = (uint)filter / WEIGHT_LANES * FILTER_TAPS + slice * TAPS_Y * TAPS_X;
  const uint4 chunk = load_chunk(weights, first + place / WEIGHT_LANES, WEIGHT_CHUNK);
  return lift(element(chunk, place % WEIGHT_LANES, WEIGHT_BYTES), 0);
}
#else
#define WEIGHTED 0
#define FIRST_FILTER(plane, channel_group) 0
#endif

#if WEIGHTED && BIAS
#define FILTER_PARAMETERS global const void* restrict weights, global const void* restrict bias,
#define START(filter) lift(element(load_chunk(bias, filter, WEIGHT_BYTES), 0, WEIGHT_BYTES), 0)
#elif WEIGHTED
#define FILTER_PARAMETERS global const void* restrict weights,
#define START(filter) identity()
#else
#define FILTER_PARAMETERS
#define START(filter) identity()
#endif

// For tensorop 0.3
