// The part of OpenCL's language layer for subgroups, which are NVIDIA's warps. It comes after Acc is defined.

// The value of the work item at that place in this one's subgroup.
INLINE Acc from_subgroup(Acc value, int place) {
  union {
    Acc whole;
    uint words[sizeof(Acc) / 4];
  } moved = {value};
  UNROLL for (uint i = 0; i < sizeof(Acc) / 4; ++i) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(moved.words[i]) : "r"(place));
  }
  return moved.whole;
}

// For tensorop 0.3
