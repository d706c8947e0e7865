// Prefix sums along rows, in one pass. A group walks a row in rounds. In each, a work item sums BATCH chunks,
// and the group scans the chunks' totals in local memory.
//
// From the host:
//   EXCLUSIVE, REVERSE       1 to leave out an element's own value; 1 to run from the end
//   BATCH                    chunks a work item in one round
//   arg_rows, arg_length     rows in all; chunks in a row

#include "input.inc"
#include "output.inc"
#include "reducer.inc"

#define ROUND (BATCH * GROUP_SIZE)
#define LANE(i) (ON(REVERSE) ? OUTPUT_LANES - 1 - (i) : (i))
#define DIRECTION (ON(REVERSE) ? -1 : 1)

INLINE void work(CONTEXT int group, int item) {
  int size = SURPLUS_GROUPS && group >= arg_rows ? 0 : arg_length;
  int start = group * size + (ON(REVERSE) ? size - 1 : 0);
  Acc carry = IDENTITY;
  for (int first = 0; first < size; first += ROUND) {
    uint4 chunks[BATCH];
    Acc totals[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      // What follows the row's end is never stored.
      chunks[i] = input_chunk(PASS start + DIRECTION * min(first + i * GROUP_SIZE + item, size - 1));
      totals[i] = IDENTITY;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane)
        totals[i] = combine(totals[i], lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
    }
    // The two halves of `scanned` take turns, so that one barrier serves each doubling.
    int side = 0;
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < BATCH; ++i) scanned[i * GROUP_SIZE + item] = totals[i];
    for (int apart = 1; apart < GROUP_SIZE; apart *= 2) {
      SYNCHRONIZE();
      UNROLL for (int i = 0; i < BATCH; ++i) {
        if (item >= apart) totals[i] = combine(scanned[side + i * GROUP_SIZE + item - apart], totals[i]);
        scanned[ROUND - side + i * GROUP_SIZE + item] = totals[i];
      }
      side = ROUND - side;
    }
    SYNCHRONIZE();
    UNROLL for (int i = 0; i < BATCH; ++i) {
      Acc sum = carry;
      if (item > 0) sum = combine(carry, scanned[side + i * GROUP_SIZE + item - 1]);
      carry = combine(carry, scanned[side + i * GROUP_SIZE + GROUP_SIZE - 1]);
      uint4 result = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc before = sum;
        sum = combine(before, lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
        result = with_element(result, LANE(lane), OUTPUT_BYTES, finish(ON(EXCLUSIVE) ? before : sum, 1));
      }
      int place = first + i * GROUP_SIZE + item;
      if (place < size) store_chunk(PASS start + DIRECTION * place, result);
    }
  }
}

// For tensorop 0.3
