// Packs given means and variances into one buffer of moments, for a device that cannot bind both beside the
// other operands of normalize_apply. An invocation packs one channel.
//
// From the host:
//   Acc                             the moments, as the statistics file describes them
//   GIVEN_BYTES, GIVEN_VALUE(bits)  the size of a mean or variance, and its value
//   arg_channels                    how many there are of each

layout(std430, binding = 0) writeonly restrict buffer Totals {
  Acc totals[];
};
layout(std430, binding = 1) readonly restrict buffer Means {
  uint means[];
};
layout(std430, binding = 2) readonly restrict buffer Variances {
  uint variances[];
};

#define GIVEN(units, i) GIVEN_VALUE(LOAD_CHUNK(units, i, GIVEN_BYTES).x)

void main() {
  int channel = global_id();
  if (channel < arg_channels) totals[channel] = Acc(GIVEN(means, channel), 0.0, GIVEN(variances, channel), 1.0);
}

// For tensorop 0.3
