// Normalises rows that fit in the registers of ROW_THREADS work items, so that each element is read once. A
// work item holds up to CHUNKS chunks, and adds their total to the row's in local memory.
//
//    row:  [lane 0][lane 1][lane 2][lane 3][lane 0][lane 1] ...
//
// From the host:
//   CHUNKS                    the most chunks a work item
//   arg_rows, arg_row_chunks  rows in all; chunks in a row

#include "normalize_values.cl"
// The row's total is checked only once it is whole.
#ifdef RESCALE
#define combine quick_combine
#endif
#include "row_lanes.cl"
#undef combine

KERNEL normalize_rows(global void* restrict output, global const void* restrict input,
                      AFFINE_PARAMETER Arguments args) {
  local Acc totals[GROUP_SIZE];
  const int row_lane = get_local_id(0) % ROW_THREADS;
  const int row = get_group_id(0) * (GROUP_SIZE / ROW_THREADS) + get_local_id(0) / ROW_THREADS;
  const int start = min(row, arg_rows - 1) * arg_row_chunks;

  uint4 chunks[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    chunks[i] = load_chunk(input, start + min(row_lane + i * ROW_THREADS, arg_row_chunks - 1), INPUT_CHUNK);
  }
  Acc total = identity();
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    Acc own = quick_lift(element(chunks[i], 0, INPUT_BYTES), 0);
    UNROLL for (int lane = 1; lane < OUTPUT_LANES; ++lane) {
      own = quick_combine(own, quick_lift(element(chunks[i], lane, INPUT_BYTES), 0));
    }
    // Only an item's last chunk can lie beyond the row.
    if (i < CHUNKS - 1 || row_lane + i * ROW_THREADS < arg_row_chunks)
      total = i == 0 ? own : quick_combine(total, own);
  }
  total = reduce_row_lanes(totals, total, row_lane);
#if ROW_THREADS > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  total = totals[get_local_id(0) - row_lane];
#endif
#ifdef RESCALE
  // Rare, and with no barrier: each takes the whole row again, or as far as a NaN.
  if (needs_care(total)) {
    total = identity();
    for (int i = 0; i < arg_length && !isnan(SQUARES(total)); ++i) {
      total = combine(total, lift(element(load_chunk(input, start + i / OUTPUT_LANES, INPUT_CHUNK),
                                          i % OUTPUT_LANES, INPUT_BYTES),
                                  0));
    }
  }
#endif

  const Statistics s = statistics_of(total, arg_length);
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int index = start + row_lane + i * ROW_THREADS;
    uint4 result = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const Bits bits = normalized(AFFINE_ARGUMENT chunks[i], index * OUTPUT_LANES, lane, s, args);
      result = with_element(result, lane, OUTPUT_BYTES, bits);
    }
    if (row < arg_rows && row_lane + i * ROW_THREADS < arg_row_chunks) store_chunk(output, index, result);
  }
}

// For tensorop 0.3
