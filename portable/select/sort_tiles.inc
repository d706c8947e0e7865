// Sorts runs of a power of two with a bitonic network, and keeps the start of each. A group's tile holds one
// run or many, so a short row takes only a few work items.
//
// A work item holds ITEMS entries whose positions differ in ITEM_BITS neighbouring bits, and does the network's
// steps for those bits in registers. Then the group deals the entries out again through local memory.
//
//   position in the tile   [ high bits of the item | which of its entries | low bits of the item ]
//                                                                         ^ `low`
//
// From the host:
//   ITEM_BITS            log2 of the entries that a work item holds
//   SOURCE               0 for `data`; 1 for `entries`; 2 for the blocks of `data` whose peaks are `entries`
//   arg_runs, arg_parts  runs in all, and in a row
//   arg_run_bits         log2 of a run's length
//   arg_count            the entries in a row
//   arg_peaks, arg_lane_bits, arg_block_bits  for blocks: those in a row; log2 of a chunk's and a block's elements

#include "elements.inc"
#include "sorted_runs.inc"

#define ITEMS (1 << ITEM_BITS)
#define TILE (GROUP_SIZE * ITEMS)

INLINE Entry source_entry(CONTEXT int row, int index) {
#if SOURCE == 1
  int at = row * arg_count + index;
  return ENTRY_AT(entries, at);
#else
#if SOURCE == 2
  int winner = row * (arg_count >> arg_block_bits) + (index >> arg_block_bits);
  Entry peak = ENTRY_AT(entries, winner);
  int chunk = entry_index(peak) >> arg_lane_bits;
  int inside = index & ((1 << arg_block_bits) - 1);
  chunk += ((inside >> arg_lane_bits) - over_peaks(chunk)) * arg_peaks;
  index = (chunk << arg_lane_bits) + (inside & ((1 << arg_lane_bits) - 1));
#endif
  int at = row * arg_length + min(index, arg_length - 1);
  Entry entry = entry_of(PASS ELEMENT(data, DATA_TYPE, at), index);
  return index < arg_length ? entry : PADDING;
#endif
}

// Spreads every pattern of access over the banks. It distributes over exclusive or.
INLINE int slot_of(int position) {
  return position ^ ((position >> ITEM_BITS) & 31);
}

INLINE int first_held(int item, int low) {
  return (item >> low << (low + ITEM_BITS)) | (item & ((1 << low) - 1));
}

INLINE void share_entry(CONTEXT int slot, Entry entry) {
  uint4 words = entry_chunk(entry);
  UNROLL for (int word = 0; word < ENTRY_WORDS; ++word) scratch[word * TILE + slot] = word_of(words, word);
}

INLINE Entry shared_entry(CONTEXT int slot) {
  return entry_from(make_uint4(scratch[slot], scratch[(ENTRY_WORDS > 1 ? TILE : 0) + slot],
                               scratch[(ENTRY_WORDS - 1) * TILE + slot], 0u));
}

#define EXCHANGE(a, b, descending)               \
  {                                              \
    Entry one = a;                               \
    Entry other = b;                             \
    bool swap = precedes(other, one) != (descending); \
    a = swap ? other : one;                      \
    b = swap ? one : other;                      \
  }

INLINE void work(CONTEXT int group, int item) {
  // A run's work items are a team, and read and write it in turns.
  int team_bits = arg_run_bits - ITEM_BITS;
  int member = item & ((1 << team_bits) - 1);
  int run = group * (GROUP_SIZE >> team_bits) + (item >> team_bits);
  int row = over_parts(min(run, arg_runs - 1));
  int start = (min(run, arg_runs - 1) - row * arg_parts) << arg_run_bits;

  Entry held[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    int index = start + (i << team_bits) + member;
    Entry entry = source_entry(PASS row, min(index, arg_count - 1));
    held[i] = index < arg_count ? entry : PADDING;
  }
  UNROLL for (int stage = 1; stage <= ITEM_BITS; ++stage) {
    UNROLL for (int bit = ITEM_BITS - 1; bit >= 0; --bit) {
      UNROLL for (int i = 0; i < ITEMS; ++i) {
        bool descending = ((stage < ITEM_BITS ? i >> stage : member) & 1) != 0;
        if (bit < stage && (i >> bit & 1) == 0) EXCHANGE(held[i], held[i | 1 << bit], descending)
      }
    }
  }
  UNROLL for (int i = 0; i < ITEMS; ++i) share_entry(PASS slot_of(item * ITEMS + i), held[i]);
  SYNCHRONIZE();

  // A stage makes sorted sequences of 2^stage. The bits below `top` are still to be done.
  int stage = ITEM_BITS + 1;
  int top = stage;
  while (stage <= arg_run_bits) {
    int low = max(top - ITEM_BITS, 0);
    int first = first_held(item, low);
    bool descending = stage < arg_run_bits && (first >> stage & 1) != 0;
    UNROLL for (int i = 0; i < ITEMS; ++i) held[i] = shared_entry(PASS slot_of(first) ^ slot_of(i << low));
    UNROLL for (int bit = ITEM_BITS - 1; bit >= 0; --bit) {
      if (bit + low >= top) continue;
      UNROLL for (int i = 0; i < ITEMS; ++i) {
        if ((i >> bit & 1) == 0) EXCHANGE(held[i], held[i | 1 << bit], descending)
      }
    }
    UNROLL for (int i = 0; i < ITEMS; ++i) share_entry(PASS slot_of(first) ^ slot_of(i << low), held[i]);
    SYNCHRONIZE();
    stage += low == 0 ? 1 : 0;
    top = low == 0 ? stage : low;
  }

  int kept = run < arg_runs ? arg_keep : 0;
  for (int position = member; position < kept; position += 1 << team_bits) {
    put_entry(PASS run, position, shared_entry(PASS slot_of((item >> team_bits << arg_run_bits) + position)));
  }
}

// For tensorop 0.3
