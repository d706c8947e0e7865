// Prefix sums along rows, in one pass. A group walks a row in rounds. In each, an invocation sums BATCH
// chunks, and the group scans the chunks' totals in shared memory.
//
// From the host:
//   INPUT_BYTES              the size of an element
//   INPUT_CHUNK, INPUT_UNIT  the bytes of one load, and their type
//   EXCLUSIVE, REVERSE       1 to leave out an element's own value; 1 to run from the end
//   BATCH                    chunks an invocation in one round
//   arg_rows, arg_length     rows in all; chunks in a row

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"

#define ROUND (BATCH * GROUP_SIZE)
#define LANE(i) (REVERSE != 0 ? OUTPUT_LANES - 1 - (i) : (i))
#define DIRECTION (REVERSE != 0 ? -1 : 1)

shared Acc scanned[2 * ROUND];

void main() {
  int item = local_id();
  int size = group_id() < arg_rows ? arg_length : 0;
  int start = group_id() * size + (bool(REVERSE) ? size - 1 : 0);
  Acc carry = identity();
  for (int first = 0; first < size; first += ROUND) {
    uvec4 chunks[BATCH];
    Acc totals[BATCH];
    for (int i = 0; i < BATCH; ++i) {
      chunks[i] = load_chunk(start + DIRECTION * min(first + i * GROUP_SIZE + item, size - 1));
      totals[i] = identity();
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        totals[i] = combine(totals[i], lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
      }
    }
    // The two halves take turns, so that one barrier serves each doubling.
    int side = 0;
    SYNCHRONIZE();
    for (int i = 0; i < BATCH; ++i) scanned[i * GROUP_SIZE + item] = totals[i];
    for (int apart = 1; apart < GROUP_SIZE; apart *= 2) {
      SYNCHRONIZE();
      for (int i = 0; i < BATCH; ++i) {
        if (item >= apart) totals[i] = combine(scanned[side + i * GROUP_SIZE + item - apart], totals[i]);
        scanned[ROUND - side + i * GROUP_SIZE + item] = totals[i];
      }
      side = ROUND - side;
    }
    SYNCHRONIZE();
    for (int i = 0; i < BATCH; ++i) {
      Acc sum = carry;
      if (item > 0) sum = combine(carry, scanned[side + i * GROUP_SIZE + item - 1]);
      carry = combine(carry, scanned[side + i * GROUP_SIZE + GROUP_SIZE - 1]);
      uvec4 result = uvec4(0u);
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc before = sum;
        sum = combine(before, lift(element(chunks[i], LANE(lane), INPUT_BYTES), 0));
        result = with_element(result, LANE(lane), OUTPUT_BYTES, finish(bool(EXCLUSIVE) ? before : sum, 1));
      }
      int place = first + i * GROUP_SIZE + item;
      if (place < size) store_chunk(start + DIRECTION * place, result);
    }
  }
}

// For tensorop 0.3
