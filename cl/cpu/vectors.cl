// A processor's widest vectors of Reals, and loads into them at any alignment.
//
// From the host:
//   LANES  Reals in a vector

#include "types.inc"

#define PASTED(name, lanes) name##lanes
#define WITH_LANES(name, lanes) PASTED(name, lanes)
#define WIDE(name) WITH_LANES(name, LANES)

typedef WIDE(Real) Vector;

INLINE Real real_at(global const void* source, int type, int index) {
  const Bits bits = element(load_chunk(source, index, BYTES_OF(type)), 0, BYTES_OF(type));
  return REAL_OF(bits, type);
}

INLINE Vector reals_at(global const void* source, int type, int first) {
#if !defined(FLOAT64)
  if (BYTES_OF(type) == 2) {
    // PoCL 6's vload_half takes its address to be aligned to a vector.
    const WIDE(ushort) stored = WIDE(vload)(0, (global const ushort*)source + first);
    return type == F16 ? WIDE(vload_half)(0, (const half*)&stored)
                       : WIDE(as_float)(WIDE(convert_uint)(stored) << 16);
  }
#endif
  return WIDE(vload)(0, (global const Real*)source + first);
}

// For tensorop 0.3
