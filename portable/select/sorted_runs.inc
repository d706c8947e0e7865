// Where sorted entries go: to `sorted`, as runs of arg_keep, or in the last launch to `values` and `indices`,
// as [outer, arg_keep, inner].
//
// From the host:
//   INDICES_TYPE         i32 or i64; defined in the last launch
//   arg_keep, arg_inner

#include "entries.inc"

INLINE void put_entry(CONTEXT int run, int position, Entry entry) {
#ifdef INDICES_TYPE
  int outer = over_inner(run);
  int at = (outer * arg_keep + position) * arg_inner + run - outer * arg_inner;
  int index = min(entry_index(entry), arg_length - 1);
  uint2 bits = from_exact_key(flipped(entry_key(entry), to_uint(arg_flips), DATA_TYPE), DATA_TYPE);
  // Only these have lost bits in their key.
  if (IS_FLOAT(DATA_TYPE) && (is_zero_element(bits, DATA_TYPE) || is_nan_element(bits, DATA_TYPE))) {
    int source = run * arg_length + index;
    bits = ELEMENT(data, DATA_TYPE, source);
  }
  SET_ELEMENT(values, DATA_TYPE, at, bits);
  SET_ELEMENT(indices, INDICES_TYPE, at, from_int(index));
#else
  int at = run * arg_keep + position;
  STORE(sorted, at, ENTRY_BYTES, entry_chunk(entry));
#endif
}

// For tensorop 0.3
