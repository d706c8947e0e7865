// Normalises rows that fit in the registers of ROW_THREADS invocations, so that each element is read once. An
// invocation holds up to CHUNKS chunks, and adds their total to the row's in shared memory.
//
//    row:  [lane 0][lane 1][lane 2][lane 3][lane 0][lane 1] ...
//
// From the host:
//   CHUNKS                    the most chunks an invocation
//   arg_rows, arg_row_chunks  rows in all; chunks in a row

#include "normalize_values.glsl"
// The row's total is checked only once it is whole.
#ifdef RESCALE
#define combine quick_combine
#endif
#include "row_lanes.glsl"
#undef combine

void main() {
  int row_lane = local_id() & (ROW_THREADS - 1);
  int row = group_id() * (GROUP_SIZE / ROW_THREADS) + divide_by_constant(local_id(), ROW_THREADS);
  int start = min(row, arg_rows - 1) * arg_row_chunks;

  uvec4 chunks[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i)
    chunks[i] = load_chunk(start + min(row_lane + i * ROW_THREADS, arg_row_chunks - 1));
  Acc total = identity();
  for (int i = 0; i < CHUNKS; ++i) {
    Acc own = quick_lift(element(chunks[i], 0, INPUT_BYTES), 0);
    for (int lane = 1; lane < OUTPUT_LANES; ++lane)
      own = quick_combine(own, quick_lift(element(chunks[i], lane, INPUT_BYTES), 0));
    // Only an invocation's last chunk can lie beyond the row.
    if (i < CHUNKS - 1 || row_lane + i * ROW_THREADS < arg_row_chunks)
      total = i == 0 ? own : quick_combine(total, own);
  }
  total = reduce_row_lanes(total, row_lane);
#if ROW_THREADS > 1
  SYNCHRONIZE();
  total = shared_totals[local_id() - row_lane];
#endif
#ifdef RESCALE
  // Rare, and with no barrier: each takes the whole row again, or as far as a NaN.
  if (needs_care(total)) {
    total = identity();
    for (int i = 0; i < arg_length && !isnan(SQUARES(total)); ++i) {
      total = combine(total,
                      lift(element(load_chunk(start + i / OUTPUT_LANES), i % OUTPUT_LANES, INPUT_BYTES), 0));
    }
  }
#endif

  Statistics s = statistics_of(total, arg_length);
  for (int i = 0; i < CHUNKS; ++i) {
    int index = start + row_lane + i * ROW_THREADS;
    uvec4 result = uvec4(0u);
    for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      result = with_element(result, lane, OUTPUT_BYTES, normalized(chunks[i], index * OUTPUT_LANES, lane, s));
    }
    if (row < arg_rows && row_lane + i * ROW_THREADS < arg_row_chunks) store_chunk(index, result);
  }
}

// For tensorop 0.3
