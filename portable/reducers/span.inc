// The least and the greatest of zero and some floats, which are not computed with. Among their bits, the least is the
// greatest without a sign, and the greatest the greatest with one. A NaN becomes the one or the other.

#define IDENTITY make_uint2(0x80000000u, 0u)

INLINE Acc lift(Bits bits, int position) {
  return make_uint2(max(bits, 0x80000000u), to_uint(max(to_int(bits), 0)));
}

INLINE Acc combine(Acc a, Acc b) {
  return max(a, b);
}

// Only its totals are used.
INLINE Bits finish(Acc acc, int count) {
  return acc.y;
}

// For tensorop 0.3
