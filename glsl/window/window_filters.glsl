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

layout(std430, binding = 2) readonly restrict buffer Weights {
  WEIGHT_UNIT weights[];
};

// `place` counts from one slice of the invocation's first filter. A chunk is one weight if there are more
// slices.
Acc weight(int first_filter, int slice, int place) {
  if (WEIGHTS_BY_TAP != 0) {
    int by_tap = place % FILTER_TAPS * WEIGHTS_BY_TAP + divide_by_constant(first_filter, WEIGHT_LANES);
    return lift(element(LOAD_CHUNK(weights, by_tap, WEIGHT_CHUNK), place / FILTER_TAPS, WEIGHT_BYTES), 0);
  }
  int first = divide_by_constant(first_filter, WEIGHT_LANES) * FILTER_TAPS + slice * TAPS_Y * TAPS_X;
  int index = first + place / WEIGHT_LANES;
  return lift(element(LOAD_CHUNK(weights, index, WEIGHT_CHUNK), place % WEIGHT_LANES, WEIGHT_BYTES), 0);
}
#else
#define WEIGHTED 0
#define BIAS 0
#define FIRST_FILTER(plane, channel_group) 0
#endif

#if BIAS
layout(std430, binding = 3) readonly restrict buffer Bias {
  uint bias[];
};
#define START(index) lift(LOAD_CHUNK(bias, index, WEIGHT_BYTES).x, 0)
#else
#define START(index) identity()
#endif

// For tensorop 0.3
