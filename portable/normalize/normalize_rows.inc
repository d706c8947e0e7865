// Normalises rows that fit in the registers of ROW_THREADS work items, so that each element is read once. A
// work item holds up to CHUNKS chunks, and adds their total to the row's.
//
//    row:  [lane 0][lane 1][lane 2][lane 3][lane 0][lane 1] ...
//
// From the host:
//   CHUNKS                    the most chunks a work item
//   FEW_ROWS                  1 if waiting costs more than registers do
//   arg_rows, arg_row_chunks  rows in all; chunks in a row

#include "normalize_values.inc"
// The row's total is checked only once it is whole.
#if defined(MOMENTS) && MOMENTS && ELEMENT_TYPE == F16
#define ABOUT_THE_MEAN
#define ROW_COMBINE(a, b) make_real4(0.0f, (a).y + (b).y, (a).z + (b).z, 0.0f)
#else
#define ROW_COMBINE quick_combine
#endif
#include "row_lanes.inc"

// Only a work item's last chunk can lie beyond the row.
#define IS_IN_ROW(i) ((i) < CHUNKS - 1 || row_lane + (i) * ROW_THREADS < arg_row_chunks)

#if defined(ABOUT_THE_MEAN)
INLINE Acc moments_about(CONTEXT Real pivot, IN_ARRAY(uint4, chunks, CHUNKS), int row_lane) {
  Acc total = IDENTITY;
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    Acc own = IDENTITY;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Real distance = exactly(value_of(element(chunks[i], lane, INPUT_BYTES)) - pivot);
      own.y += distance;
      own.z += distance * distance;
    }
    if (IS_IN_ROW(i)) total += own;
  }
  return total;
}
#else
INLINE Acc own_total(CONTEXT IN_ARRAY(uint4, chunks, CHUNKS), int row_lane) {
  Acc total = IDENTITY;
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    Acc own = quick_lift(element(chunks[i], 0, INPUT_BYTES), 0);
    UNROLL for (int lane = 1; lane < OUTPUT_LANES; ++lane)
      own = quick_combine(own, quick_lift(element(chunks[i], lane, INPUT_BYTES), 0));
    if (IS_IN_ROW(i)) total = i == 0 ? own : quick_combine(total, own);
  }
#if defined(FAINT_MOMENTS)
  uint4 words = NO_CHUNK;
  UNROLL for (int i = 0; i < CHUNKS; ++i) words |= chunks[i];
  total = with_trace(total, words);
#endif
  return total;
}
#endif

INLINE void work(CONTEXT int group, int item) {
  int row_lane = modulo_constant(item, ROW_THREADS);
  int row = group * (GROUP_SIZE / ROW_THREADS) + divide_by_constant(item, ROW_THREADS);
  int start = min(row, arg_rows - 1) * arg_row_chunks;

  uint4 chunks[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i)
    chunks[i] = input_chunk(PASS start + min(row_lane + i * ROW_THREADS, arg_row_chunks - 1));
  Affine fetched[CHUNKS];
  if (ON(FEW_ROWS)) {
    UNROLL for (int i = 0; i < CHUNKS; ++i) fetched[i] = fetch_affine(PASS (start + row_lane + i * ROW_THREADS) * OUTPUT_LANES);
  }
  // Rusticl 25 crashes if the barriers lie one more call down.
#if defined(ABOUT_THE_MEAN)
  // Two plain sums are quicker than moments with a moving pivot. The f16 that is nearest to the mean is no further from
  // it than a deviation, so nothing cancels.
  Acc sum = make_real4(0.0f, moments_about(PASS 0.0f, chunks, row_lane).y, 0.0f, 0.0f);
  Real pivot = f16_value(f16_bits(row_total_everywhere(PASS sum, row_lane).y / to_real(arg_length)));
  Acc sums = row_total_everywhere(PASS moments_about(PASS pivot, chunks, row_lane), row_lane);
  Acc total = make_real4(pivot, sums.y, sums.z, to_real(arg_length));
#else
  Acc total = row_total_everywhere(PASS own_total(PASS chunks, row_lane), row_lane);
#endif
#ifdef MAY_NEED_CARE
  // Rare, and with no barrier: each takes the whole row again, or as far as a NaN.
  if (needs_care(total)) {
    total = IDENTITY;
    for (int i = 0; i < arg_length && !is_nan(SQUARES(total)); ++i)
      total = combine(total, lift(input_element(PASS start * INPUT_LANES + i), 0));
  }
#endif

  Real4 s = statistics_of(total, arg_length);
  uint watch = NEW_WATCH;
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int index = start + row_lane + i * ROW_THREADS;
    if (!ON(FEW_ROWS)) fetched[i] = fetch_affine(PASS index * OUTPUT_LANES);
    uint4 result = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Bits bits = normalized_with(PASS fetched[i], chunks[i], index * OUTPUT_LANES, lane, s);
      result = with_element(result, lane, OUTPUT_BYTES, bits);
      watch = lane_watched(PASS watch, chunks[i], index * OUTPUT_LANES, lane, s);
    }
    if (row < arg_rows && row_lane + i * ROW_THREADS < arg_row_chunks) store_chunk(PASS index, result);
  }
#ifdef LIFTS_VALUES
  if (!saw_subnormal(watch) || row >= arg_rows) return;
  NO_UNROLL for (int index = start + row_lane; index < start + arg_row_chunks; index += ROW_THREADS) {
    uint4 result = NO_CHUNK;
    NO_UNROLL for (int lane = OPAQUE_ZERO; lane < OUTPUT_LANES; ++lane)
      result = with_element(result, lane, OUTPUT_BYTES, normalized_with_care(PASS index * OUTPUT_LANES, lane, s));
    store_chunk(PASS index, result);
  }
#endif
}

// For tensorop 0.3
