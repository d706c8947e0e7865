// Searches `keys` by way of `order`, which sorts them and keeps equal ones in their order.
//
// From the host:
//   KEYS_TYPE, ORDER_TYPE, arg_keys  any type; i32; their length

INLINE int in_order(CONTEXT int rank) {
  return clamp(to_int(order[min(rank, arg_keys - 1)]), 0, arg_keys - 1);
}

INLINE uint2 key_at(CONTEXT int at) {
  return sort_key(ELEMENT(keys, KEYS_TYPE, at), KEYS_TYPE);
}

// How many keys are below the one at that position, with or without those that equal it.
INLINE int rank_of(CONTEXT int at, bool with_equals) {
  uint2 own = key_at(PASS at);
  int low = 0;
  int high = arg_keys;
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    uint2 other = key_at(PASS in_order(PASS middle));
    bool counts = with_equals ? !words_below(own, other) : words_below(other, own);
    low = counts ? middle + 1 : low;
    high = counts ? high : middle;
  }
  return low;
}

// For tensorop 0.3
