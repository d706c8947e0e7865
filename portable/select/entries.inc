// What is sorted: an entry is an element's key above its index. No two are equal, so any sort is stable, and
// the lower index wins a tie. Entries ascend; for the largest first, the keys are inverted.
//
// From the host:
//   DATA_TYPE    of `data`, which is rows of arg_length elements
//   ENTRY_WORDS  1 for 16 bits each of key and index, 2 for 32 each, or 3 for a key of 64
//   arg_flips    all ones to invert the keys, else 0

#if ENTRY_WORDS == 1
#define Entry uint
#define ENTRY_BYTES 4
#define make_entry(key, index) (((key).y & 0xffff0000u) | to_uint(index))
#define entry_key(entry) make_uint2(0u, (entry) & 0xffff0000u)
#define entry_index(entry) to_int((entry) & 0xffffu)
#define entry_from(chunk) (chunk).x
#define entry_chunk(entry) make_uint4(entry, 0u, 0u, 0u)
#define precedes(a, b) ((a) < (b))
#elif ENTRY_WORDS == 2
#define Entry uint2
#define ENTRY_BYTES 8
#define make_entry(key, index) make_uint2(to_uint(index), (key).y)
#define entry_key(entry) make_uint2(0u, (entry).y)
#define entry_index(entry) to_int((entry).x & ~TOP_BIT)
#define entry_from(chunk) (chunk).xy
#define entry_chunk(entry) as_chunk(entry)
#define precedes(a, b) words_below(a, b)
#else
#define Entry uint4
#define ENTRY_BYTES 16
#define make_entry(key, index) make_uint4(to_uint(index), (key).x, (key).y, 0u)
#define entry_key(entry) (entry).yz
#define entry_index(entry) to_int((entry).x & ~TOP_BIT)
#define entry_from(chunk) (chunk)
#define entry_chunk(entry) (entry)
#define precedes(a, b) (same_words((a).yz, (b).yz) ? (a).x < (b).x : words_below((a).yz, (b).yz))
#endif

// Fills what a run lacks, and follows every entry.
#define PADDING entry_from(make_uint4(ALL_ONES, ALL_ONES, ALL_ONES, 0u))
#define ENTRY_AT(words, index) entry_from(LOAD(words, index, ENTRY_BYTES))

INLINE Entry entry_of(CONTEXT uint2 bits, int index) {
  uint2 key = flipped(sort_key(bits, DATA_TYPE), to_uint(arg_flips), DATA_TYPE);
  return make_entry(key, index);
}

// For tensorop 0.3
