// Has the weights of later launches brought to the L2 cache. It needs compute capability 9.0.
//
// From the host:
//   UPCOMING  defined if there are buffers upcoming0 to upcoming2, with arg_upcoming_bytes(i)

#ifdef UPCOMING
// A whole warp asks for its group's share of one of the three buffers.
INLINE void prefetch_upcoming(CONTEXT int buffer) {
  enum { slice = 4096 };
  global const uchar* weights = (global const uchar*)(buffer == 0   ? upcoming0
                                                      : buffer == 1 ? upcoming1
                                                                    : upcoming2);
  const uint bytes = buffer == 0   ? arg_upcoming_bytes(0)
                     : buffer == 1 ? arg_upcoming_bytes(1)
                                   : arg_upcoming_bytes(2);
  const uint groups = get_num_groups(0);
  const uint first = (get_group_id(0) + (uint)get_local_id(0) % 32 * groups) * slice;
  NO_UNROLL for (uint at = first; at < bytes; at += 32 * groups * slice) {
    __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(weights + at),
                     "r"(min(bytes - at, (uint)slice)));
  }
}
#endif

// For tensorop 0.3
