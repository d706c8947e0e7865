// The types of elements, as the numbers that LaunchBuilder::define_type makes. A type is a constant, so the
// conditions on it cost nothing.

#ifndef BYTES_OF
#define BYTES_OF(type) ((type) & 15)
#define IS_SIGNED(type) ((type) >> 4 == 1)
#define IS_FLOAT(type) ((type) >> 4 == 2 || (type) == BF16)
#define U32 4
#define I32 20
#define F16 34
#define F32 36
#define F64 40
#define BF16 50
#define BOOLEAN 65
#define F8E4M3FN 81
#define F8E4M3FNUZ 97
#define F8E5M2 113
#define F8E5M2FNUZ 129
#define F8E8M0 145
#define F4E2M1 161
#define I4 177
#define U4 193
#define I2 209
#define U2 225
#define REAL (32 + REAL_BYTES)

// The high word of infinity, with the element at the top of it.
#define INFINITE(type) ((type) == F16 ? 0x7c000000u : (type) == F64 ? 0x7ff00000u : 0x7f800000u)

// An integer of up to 32 bits as an int, and one of any size as Bits with its sign extended.
#define UNUSED_BITS(type) ((32 - 8 * BYTES_OF(type)) & 31)
#define INT_OF(bits, type) \
  (IS_SIGNED(type) ? to_int(to_uint(bits) << UNUSED_BITS(type)) >> UNUSED_BITS(type) : to_int(bits))
#define INTEGER_OF(bits, type) (IS_SIGNED(type) && BYTES_OF(type) < 8 ? to_bits(INT_OF(bits, type)) : (bits))

// A float's bits as a Real, and back.
#define REAL_OF(bits, type)                                  \
  ((type) == F16    ? to_real(f16_value(to_uint(bits)))      \
   : (type) == BF16 ? to_real(as_float(to_uint(bits) << 16)) \
   : (type) == F32  ? to_real(as_float(to_uint(bits)))       \
                    : real_from_bits(to_bits(bits)))
#define BITS_OF(value, type)                                \
  ((type) == F16    ? to_bits(f16_bits(to_float(value)))    \
   : (type) == BF16 ? to_bits(bf16_bits(to_float(value)))   \
   : (type) == F32  ? to_bits(as_uint(to_float(value)))     \
                    : to_bits(bits_from_real(value)))
#endif

// For tensorop 0.3
