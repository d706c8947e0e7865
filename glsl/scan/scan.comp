// Prefix sums along the middle axis of [outer, length, inner]. An invocation walks one part of that axis, a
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
//   arg_tasks, arg_row_chunks       invocations; chunks in the inner axis
//   arg_length, arg_parts, arg_part_length  steps along the axis, its parts, and steps in each

#include "output.glsl"
#include "reducer.glsl"

#define SUMS (ALONG == 1 ? 1 : OUTPUT_LANES)

layout(std430, binding = 1) readonly restrict buffer Input {
#if MERGE
  Acc earlier[];
#else
  INPUT_UNIT input_units[];
#endif
};
#if TOTALS || MERGE
layout(std430, binding = 0) writeonly buffer Totals {
  Acc totals[];
};
#endif
#if CARRY
layout(std430, binding = 2) readonly restrict buffer Carries {
  Acc carries[];
};
#endif

void main() {
  int task = global_id();
  if (task >= arg_tasks) return;
  int part = over_row_chunks(task);
  int outer = over_parts(part);
  int skipped = (part - outer * arg_parts) * arg_part_length;
  int steps = min(arg_part_length, arg_length - skipped);
  int start = (outer * arg_length + skipped) * arg_row_chunks + task - part * arg_row_chunks;

  Acc sums[SUMS];
  for (int i = 0; i < SUMS; ++i) {
#if CARRY
    sums[i] = carries[task * SUMS + i];
#else
    sums[i] = identity();
#endif
  }
  for (int taken = 0; taken < steps; ++taken) {
    int index = start + (bool(REVERSE) ? steps - 1 - taken : taken) * arg_row_chunks;
#if MERGE
    Acc before = sums[0];
    sums[0] = combine(before, earlier[index]);
    if (!bool(TOTALS)) totals[index] = bool(EXCLUSIVE) ? before : sums[0];
#else
    uvec4 chunk = LOAD_CHUNK(input_units, index, INPUT_CHUNK);
    uvec4 result = uvec4(0u);
    for (int i = 0; i < OUTPUT_LANES; ++i) {
      int lane = bool(REVERSE) ? OUTPUT_LANES - 1 - i : i;
      Acc before = sums[lane % SUMS];
      sums[lane % SUMS] = combine(before, lift(element(chunk, lane, INPUT_BYTES), 0));
      result = with_element(result, lane, OUTPUT_BYTES, finish(bool(EXCLUSIVE) ? before : sums[lane % SUMS], 1));
    }
    if (!bool(TOTALS)) store_chunk(index, result);
#endif
  }
#if TOTALS
  for (int i = 0; i < SUMS; ++i) totals[task * SUMS + i] = sums[i];
#endif
}

// For tensorop 0.3
