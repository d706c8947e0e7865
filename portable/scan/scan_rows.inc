// Prefix sums along rows, in one pass. A group walks a row in rounds. In each, a work item sums BATCH chunks,
// and the group scans the chunks' totals in local memory.
//
// From the host:
//   EXCLUSIVE, REVERSE       1 to leave out an element's own value; 1 to run from the end
//   BATCH                    chunks a work item in one round
//   REPEATS                  1 if a row whose sums are not all finite is taken again, scaled down
//   arg_rows, arg_length     rows in all; chunks in a row

#include "input.inc"
#include "output.inc"
#include "reducer.inc"

#define ROUND (BATCH * GROUP_SIZE)
#define LANE(i) (ON(REVERSE) ? OUTPUT_LANES - 1 - (i) : (i))
#define DIRECTION (ON(REVERSE) ? -1 : 1)

#if REPEATS
#define OVERFLOWED scanned[2 * ROUND]

INLINE Acc term(Bits bits, bool shrunk) {
  return shrunk ? exactly(value_of(bits) * OVER_SUM_SCALE) : value_of(bits);
}

// Scaling loses the small terms, so a result that was finite the first time stays.
INLINE Bits result_for(CONTEXT Acc sum, bool shrunk, int index, int lane) {
  if (!shrunk) return result_of(sum);
  Bits first = element(LOAD_CHUNK(output, index, OUTPUT_CHUNK), lane, OUTPUT_BYTES);
  return isfinite(value_of(first)) ? first : result_of(exactly(sum) * SUM_SCALE);
}
#else
#define term(bits, shrunk) lift(bits, 0)
#endif

INLINE void scan_row(CONTEXT int group, int item, bool shrunk) {
  int size = SURPLUS_GROUPS && group >= arg_rows ? 0 : arg_length;
  int start = group * size + (ON(REVERSE) ? size - 1 : 0);
  Acc carry = IDENTITY;
  Real whole = 0.0f;
  for (int first = 0; first < size; first += ROUND) {
    uint4 chunks[BATCH];
    Acc totals[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      // What follows the row's end is never stored.
      chunks[i] = input_chunk(PASS start + DIRECTION * min(first + i * GROUP_SIZE + item, size - 1));
      totals[i] = IDENTITY;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane)
        totals[i] = combine(totals[i], term(element(chunks[i], LANE(lane), INPUT_BYTES), shrunk));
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
      int place = first + i * GROUP_SIZE + item;
      if (shrunk && place >= size) continue;
      uint4 result = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc before = sum;
        sum = combine(before, term(element(chunks[i], LANE(lane), INPUT_BYTES), shrunk));
#if REPEATS
        Bits bits = result_for(PASS ON(EXCLUSIVE) ? before : sum, shrunk, start + DIRECTION * place, LANE(lane));
#else
        Bits bits = finish(ON(EXCLUSIVE) ? before : sum, 1);
#endif
        result = with_element(result, LANE(lane), OUTPUT_BYTES, bits);
      }
      if (place < size) store_chunk(PASS start + DIRECTION * place, result);
#if REPEATS
      whole += sum;
#endif
    }
  }
#if REPEATS
  if (!shrunk && !isfinite(whole)) OVERFLOWED = 1.0f;
#endif
}

INLINE void work(CONTEXT int group, int item) {
#if REPEATS
  if (item == 0) OVERFLOWED = 0.0f;
#endif
  scan_row(PASS group, item, false);
#if REPEATS
  SYNCHRONIZE();
  if (OVERFLOWED != 0.0f) scan_row(PASS group, item, true);
#endif
}

// For tensorop 0.3
