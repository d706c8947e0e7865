// Packs given means and variances into one buffer of moments, for a device that cannot bind both beside the
// other operands of normalize_apply. A work item packs one channel.
//
// From the host:
//   Acc                             the moments, as the statistics file describes them
//   GIVEN_BYTES, GIVEN_VALUE(bits)  the size of a mean or variance, and its value
//   arg_channels                    how many there are of each

#define GIVEN(vector, i) GIVEN_VALUE(element(load_chunk(vector, i, GIVEN_BYTES), 0, GIVEN_BYTES))

KERNEL pack_moments(global Acc* restrict totals, global const void* restrict means,
                    global const void* restrict variances, Arguments args) {
  const int channel = get_global_id(0);
  if (channel < arg_channels) totals[channel] = (Acc)(GIVEN(means, channel), 0, GIVEN(variances, channel), 1);
}

// For tensorop 0.3
