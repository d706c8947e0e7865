// Decides which of a row's next boxes are kept. A group takes a row, and a work item one box, for which it notes
// the earlier ones that would suppress it. One work item then goes over the notes in order.

#include "elements.inc"
#include "overlap.inc"

#define WORDS (GROUP_SIZE / 32)
#define CORNER(box, i) scratch[(i) * GROUP_SIZE + (box)]
#define IS_ALIVE(box) scratch[4 * GROUP_SIZE + (box)]
#define RIVALS(box, word) scratch[(5 + (word)) * GROUP_SIZE + (box)]
#define KEPT(word) scratch[(5 + WORDS) * GROUP_SIZE + (word)]

INLINE void work(CONTEXT int group, int item) {
  int row = min(group, arg_rows - 1);
  int rank = arg_start + item;
  bool own = group < arg_rows && rank < arg_boxes;
  int total = arg_start == 0 ? 0 : to_int(totals[row]);
  bool candidate = own && total < arg_most && alive[row * arg_boxes + rank] != 0u;
  float4 box = box_at(PASS row, min(rank, arg_boxes - 1));
  CORNER(item, 0) = as_uint(box.x);
  CORNER(item, 1) = as_uint(box.y);
  CORNER(item, 2) = as_uint(box.z);
  CORNER(item, 3) = as_uint(box.w);
  IS_ALIVE(item) = candidate ? 1u : 0u;
  if (item < WORDS) KEPT(item) = 0u;
  SYNCHRONIZE();

  for (int word = 0; word < WORDS; ++word) {
    uint rivals = 0u;
    for (int other = 32 * word; other < min(32 * word + 32, candidate ? item : 0); ++other) {
      float4 rival = make_float4(as_float(CORNER(other, 0)), as_float(CORNER(other, 1)),
                                 as_float(CORNER(other, 2)), as_float(CORNER(other, 3)));
      if (IS_ALIVE(other) != 0u && suppresses(PASS rival, box)) rivals |= 1u << (other & 31);
    }
    RIVALS(item, word) = rivals;
  }
  SYNCHRONIZE();

  for (int next = item == 0 ? 0 : GROUP_SIZE; next < GROUP_SIZE && total < arg_most; ++next) {
    if (IS_ALIVE(next) == 0u) continue;
    uint beaten = 0u;
    UNROLL for (int word = 0; word < WORDS; ++word) beaten |= RIVALS(next, word) & KEPT(word);
    if (beaten != 0u) continue;
    KEPT(next >> 5) |= 1u << (next & 31);
    ++total;
  }
  SYNCHRONIZE_ALL();

  if (own) alive[row * arg_boxes + rank] = KEPT(item >> 5) >> (item & 31) & 1u;
  if (own && item == 0) totals[row] = to_uint(total);
}

// For tensorop 0.3
