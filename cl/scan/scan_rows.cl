// Prefix sums along rows, in one pass. A group walks a row in rounds. In each, a work item sums BATCH chunks,
// and the group scans the chunks' totals in local memory.
//
// From the host:
//   INPUT_BYTES              the size of an element
//   INPUT_CHUNK, INPUT_UNIT  the bytes of one load, and their type
//   EXCLUSIVE, REVERSE       1 to leave out an element's own value; 1 to run from the end
//   BATCH                    chunks a work item in one round
//   arg_rows, arg_length     rows in all; chunks in a row

#include "output.cl"
#include "reducer.cl"

#define ROUND (BATCH * GROUP_SIZE)
#define LANE(i) (REVERSE ? OUTPUT_LANES - 1 - (i) : (i))

KERNEL scan_rows(global void* restrict output, global const void* restrict input, Arguments args) {
  local Acc scanned[2 * ROUND];
  const int item = get_local_id(0);
  const int start = get_group_id(0) * arg_length + (REVERSE ? arg_length - 1 : 0);
  Acc carry = identity();
  for (int first = 0; first < arg_length; first += ROUND) {
    uint4 chunks[BATCH];
    Acc totals[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const int step = first + i * GROUP_SIZE + item;
      chunks[i] =
          step < arg_length ? load_chunk(input, start + (REVERSE ? -step : step), INPUT_CHUNK) : (uint4)(0);
      totals[i] = identity();
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        totals[i] = combine(totals[i], lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
      }
    }
    // The two halves take turns, so that one barrier serves each doubling.
    int side = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int i = 0; i < BATCH; ++i) scanned[i * GROUP_SIZE + item] = totals[i];
    for (int apart = 1; apart < GROUP_SIZE; apart *= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      UNROLL for (int i = 0; i < BATCH; ++i) {
        if (item >= apart) totals[i] = combine(scanned[side + i * GROUP_SIZE + item - apart], totals[i]);
        scanned[ROUND - side + i * GROUP_SIZE + item] = totals[i];
      }
      side = ROUND - side;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      Acc sum = item == 0 ? carry : combine(carry, scanned[side + i * GROUP_SIZE + item - 1]);
      carry = combine(carry, scanned[side + i * GROUP_SIZE + GROUP_SIZE - 1]);
      uint4 result = 0;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        const Acc before = sum;
        sum = combine(before, lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
        result = with_element(result, LANE(lane), OUTPUT_BYTES, finish(EXCLUSIVE ? before : sum, 1));
      }
      const int step = first + i * GROUP_SIZE + item;
      if (step < arg_length) store_chunk(output, start + (REVERSE ? -step : step), result);
    }
  }
}

// For tensorop 0.3
