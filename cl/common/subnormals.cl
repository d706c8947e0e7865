// Arithmetic on subnormals, which a device may take for 0.
//
// From the host:
//   NO_SUBNORMALS  defined if no input is one in f32

#ifndef may_be_flushed
#if defined(FLUSHES_SUBNORMALS) && !defined(FLOAT64) && !defined(NO_SUBNORMALS)
#define LIFTS_SUBNORMALS
#define may_be_flushed(x) ((as_uint((float)(x)) & 0x7fffffffu) - 1 < 0x7fffffu)

// Of a subnormal: x times 2^64.
INLINE float lifted(float x) {
  return as_float(as_uint((as_uint(x) & 0x7fffffu) * 0x1p-85f) | (as_uint(x) & 0x80000000u));
}

// A subnormal factor may have a normal product.
INLINE float product(float a, float b) {
  if (!may_be_flushed(a) && !may_be_flushed(b)) return a * b;
  return (may_be_flushed(a) ? lifted(a) * b : a * lifted(b)) * 0x1p-64f;
}
#else
#define may_be_flushed(x) false
#define product(a, b) ((a) * (b))
#endif
#endif

// For tensorop 0.3
