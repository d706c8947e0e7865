// The floats of 8 and 4 bits, as lib/tensor/narrow_floats.hpp describes them.

#ifndef NARROW_BIAS
#include "types.inc"

#define NARROW_MANTISSA(type) ((type) <= F8E4M3FNUZ ? 3 : (type) <= F8E5M2FNUZ ? 2 : 1)
#define HAS_ONE_ZERO(type) ((type) == F8E4M3FNUZ || (type) == F8E5M2FNUZ)
#define NARROW_BIAS(type) (((type) <= F8E4M3FNUZ ? 7 : (type) <= F8E5M2FNUZ ? 15 : 1) + (HAS_ONE_ZERO(type) ? 1 : 0))
#define NARROW_GREATEST(type) ((type) == F8E4M3FN ? 0x7eu : (type) == F8E5M2 ? 0x7bu : (type) == F4E2M1 ? 7u : 0x7fu)
#define NARROW_SIGN(type) ((type) == F4E2M1 ? 8u : 0x80u)
#define POWER_OF_TWO(exponent) as_float(to_uint(127 + (exponent)) << 23)

INLINE float narrow_value(uint bits, int type) {
  if (type == F8E8M0) return as_float(bits == 0u ? 0x400000u : bits == 0xffu ? 0x7fc00000u : bits << 23);
  if (type == F8E5M2) return f16_value(bits << 8);
  int mantissa = NARROW_MANTISSA(type);
  uint size = bits & (NARROW_SIGN(type) - 1u);
  uint subnormal = as_uint(to_float(size) * POWER_OF_TWO(1 - NARROW_BIAS(type) - mantissa));
  uint normal = (size << (23 - mantissa)) + as_uint(POWER_OF_TWO(-NARROW_BIAS(type)));
  bool is_no_number = HAS_ONE_ZERO(type) ? bits == 0x80u : size > NARROW_GREATEST(type);
  return as_float(is_no_number ? 0x7fc00000u
                               : (size >> mantissa == 0u ? subnormal : normal) | (bits != size ? 0x80000000u : 0u));
}

// `rounding` is 0 for nearest, 1 for up and 2 for down.
INLINE uint power_bits(float value, bool saturates, int rounding) {
  uint size = as_uint(value) & 0x7fffffffu;
  if (size > 0x7f800000u || (size < 0x400000u && !saturates)) return 0xffu;
  // 2^-127 is a subnormal, whose digits lie one place lower.
  uint digits = size < 0x800000u ? 2u * (max(size, 0x400000u) - 0x400000u) : size;
  uint bits = (digits + (rounding == 0 ? 0x400000u : rounding == 1 ? 0x7fffffu : 0u)) >> 23;
  return min(bits, saturates ? 0xfeu : 0xffu);
}

// Without saturation.
INLINE uint narrow_bits(float value, int type) {
  uint size = as_uint(value) & 0x7fffffffu;
  if (type == F8E8M0) return power_bits(value, false, 0);
  uint negative = as_uint(value) != size ? NARROW_SIGN(type) : 0u;
  if (size > 0x7f800000u)
    return type == F8E4M3FN ? negative | 0x7fu : type == F8E5M2 ? negative | 0x7eu : NARROW_SIGN(type);
  int dropped = 23 - NARROW_MANTISSA(type);
  uint least_normal = as_uint(POWER_OF_TWO(1 - NARROW_BIAS(type)));
  uint subnormal = to_uint(rint(as_float(min(size, least_normal)) * POWER_OF_TWO(NARROW_BIAS(type) + 22 - dropped)));
  uint normal = (size - least_normal + 0x7fffffu + (1u << (dropped - 1)) + ((size >> dropped) & 1u)) >> dropped;
  uint bits = min(size < least_normal ? subnormal : normal, NARROW_GREATEST(type) + (type == F4E2M1 ? 0u : 1u));
  return HAS_ONE_ZERO(type) && bits == 0u ? 0u : negative | bits;
}
#endif

// For tensorop 0.3
