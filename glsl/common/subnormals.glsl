// Arithmetic on subnormals, which a device may take for 0.
//
// From the host:
//   NO_SUBNORMALS  defined if no input is one in f32

#ifndef may_be_flushed
#define TWO_TO(exponent) as_float(uint((exponent) + 127) << 23)
#define may_be_flushed is_subnormal
#ifndef NO_SUBNORMALS
#define LIFTS_SUBNORMALS
#endif

bool is_subnormal(float x) {
#ifdef NO_SUBNORMALS
  return false;
#else
  return (as_uint(x) & 0x7fffffffu) - 1u < 0x7fffffu;
#endif
}

float copysign(float size, float source) {
  return as_float((as_uint(size) & 0x7fffffffu) | (as_uint(source) & 0x80000000u));
}

// A subnormal becomes a tiny normal number, which no device takes for 0.
float off_zero(float x) {
  return is_subnormal(x) ? as_float(as_uint(x) | 0x800000u) : x;
}

// x times 2^64, even of a subnormal.
float lifted(float x) {
  return exactly(is_subnormal(x) ? copysign(float(as_uint(x) & 0x7fffffu) * TWO_TO(-85), x) : x * TWO_TO(64));
}

// A subnormal factor may have a normal product.
float product(float a, float b) {
  if (!is_subnormal(a) && !is_subnormal(b)) return a * b;
  return exactly(is_subnormal(a) ? lifted(a) * b : a * lifted(b)) * TWO_TO(-64);
}
#endif

// For tensorop 0.3
