// Decides which of a row's next boxes are kept. A group takes a row, and a work item one box, for which it notes
// the earlier ones that would suppress it. The notes are then gone over in order, 32 boxes at a time.

#include "elements.inc"
#include "overlap.inc"

#define WORDS (GROUP_SIZE / 32)
#define RIVALS(box, word) scratch[(5 + (word)) * GROUP_SIZE + (box)]
#define KEPT(word) scratch[(5 + WORDS) * GROUP_SIZE + (word)]

INLINE void work(CONTEXT int group, int item) {
  int row = min(group, arg_rows - 1);
  int rank = arg_start + item;
  bool own = group < arg_rows && rank < arg_boxes;
  int total = arg_start == 0 ? 0 : to_int(totals[row]);
  bool candidate = own && total < arg_most && alive[row * arg_boxes + rank] != 0u;
  float4 box = box_at(PASS row, min(rank, arg_boxes - 1));
  SET_LOCAL_CHUNK(item, as_uint4(box));
  IS_ALIVE(item) = candidate ? 1u : 0u;
  SYNCHRONIZE();

  // A rival that comes later or is dropped is not kept when this box's turn comes, so its bit does no harm.
  for (int word = 0; word < WORDS; ++word) {
    uint rivals = 0u;
    UNROLL_BY_4 for (int bit = candidate && word <= item >> 5 ? 0 : 32; bit < 32; ++bit) {
      if (suppresses(PASS shared_box(PASS 32 * word + bit), box)) rivals |= 1u << bit;
    }
    RIVALS(item, word) = rivals;
  }

  for (int word = 0; word < WORDS; ++word) {
    SYNCHRONIZE();
    if (item == 0) {
      uint kept = 0u;
      UNROLL for (int bit = 0; bit < 32; ++bit) {
        bool keeps = BOTH(IS_ALIVE(32 * word + bit) != 0u, BOTH((RIVALS(32 * word + bit, word) & kept) == 0u, total < arg_most));
        kept |= keeps ? 1u << bit : 0u;
        total += keeps ? 1 : 0;
      }
      KEPT(word) = kept;
    }
    SYNCHRONIZE();
    if ((RIVALS(item, word) & KEPT(word)) != 0u) IS_ALIVE(item) = 0u;
  }
  SYNCHRONIZE_ALL();

  if (own) alive[row * arg_boxes + rank] = KEPT(item >> 5) >> (item & 31) & 1u;
  if (own && item == 0) totals[row] = to_uint(total);
}

// For tensorop 0.3
