// Prefix sums along the middle axis of [outer, length, inner]. A work item walks one part of that axis, a
// chunk at a time. With several parts, one launch sums each, and another starts each from the sum of those
// before it.
//
// From the host:
//   INPUT_BYTES                     the size of an element
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   EXCLUSIVE, REVERSE              1 to leave out an element's own value; 1 to run from the end
//   ALONG                           1 if there is no inner axis, and a chunk lies along the scanned one
//   TOTALS, CARRY                   1 to store only each part's sum; 1 to start from `carries`
//   MERGE                           1 if the input and the output are Accs, one to a chunk
//   arg_tasks, arg_row_chunks       work items; chunks in the inner axis
//   arg_length, arg_parts, arg_part_length  steps along the axis, its parts, and steps in each

#include "output.cl"
#include "reducer.cl"

#define SUMS (ALONG ? 1 : OUTPUT_LANES)

KERNEL scan(global void* restrict output, global const void* restrict input,
#if CARRY
            global const Acc* restrict carries,
#endif
            Arguments args) {
  const int task = get_global_id(0);
  if (task >= arg_tasks) return;
  const int part = over_row_chunks(task);
  const int outer = over_parts(part);
  const int skipped = (part - outer * arg_parts) * arg_part_length;
  const int steps = min(arg_part_length, arg_length - skipped);
  const int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;

  Acc sums[SUMS];
  UNROLL for (int i = 0; i < SUMS; ++i) {
#if CARRY
    sums[i] = carries[task * SUMS + i];
#else
    sums[i] = identity();
#endif
  }
  for (int step = 0; step < steps; ++step) {
    const int index = start + (REVERSE ? steps - 1 - step : step) * arg_row_chunks;
#if MERGE
    const Acc before = sums[0];
    sums[0] = combine(before, ((global const Acc*)input)[index]);
    if (!TOTALS) ((global Acc*)output)[index] = EXCLUSIVE ? before : sums[0];
#else
    const uint4 chunk = load_chunk(input, index, INPUT_CHUNK);
    uint4 result = 0;
    UNROLL for (int i = 0; i < OUTPUT_LANES; ++i) {
      const int lane = REVERSE ? OUTPUT_LANES - 1 - i : i;
      const Acc before = sums[lane % SUMS];
      sums[lane % SUMS] = combine(before, lift(element(chunk, lane, INPUT_BYTES), 0));
      result = with_element(result, lane, OUTPUT_BYTES, finish(EXCLUSIVE ? before : sums[lane % SUMS], 1));
    }
    if (!TOTALS) store_chunk(output, index, result);
#endif
  }
  UNROLL for (int i = 0; i < SUMS; ++i) {
    if (TOTALS) ((global Acc*)output)[task * SUMS + i] = sums[i];
  }
}

// For tensorop 0.3
