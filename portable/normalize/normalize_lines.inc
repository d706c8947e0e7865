// Normalises lines that are too long for registers, or are not contiguous. A line is read twice, the second
// time backwards, when much of it is still in cache. Along a row, ROW_THREADS work items take the aligned
// chunks that it overlaps in turn. Otherwise they share a chunk's worth of lines side by side.
//
// From the host:
//   ALONG           1 if a line is a contiguous row
//   arg_tasks       rows, or chunks' worths of lines
//   arg_row_chunks  chunks from one element of a line to the next; 1 along a row

#include "normalize_values.inc"
#include "row_lanes.inc"

#define BATCH 4
#define LINES (ON(ALONG) ? 1 : OUTPUT_LANES)

// Adds a chunk to its lines' totals, or along a row the lanes from `from` up to `to`.
INLINE void add_chunk(INOUT_ARRAY(Acc, totals, LINES), uint4 chunk, int from, int to) {
  Acc own = IDENTITY;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    Bits bits = element(chunk, lane, INPUT_BYTES);
    Acc value = lane < from || lane >= to ? IDENTITY : ON(ALONG) ? quick_lift(bits, 0) : lift(bits, 0);
    if (ON(ALONG)) own = lane == 0 ? value : quick_combine(own, value);
    if (!ON(ALONG)) totals[lane % LINES] = combine(totals[lane % LINES], value);
  }
  if (ON(ALONG)) totals[0] = combine(totals[0], checked_total(own, chunk, max(from, 0), min(to, OUTPUT_LANES)));
}

// Along a row, which begins at `start`, a chunk may also hold lanes of its neighbours.
INLINE void store_own_lanes(CONTEXT int start, int index, uint4 result) {
  int from = ON(ALONG) ? start - index * OUTPUT_LANES : 0;
  store_lanes(PASS index, result, from, ON(ALONG) ? from + arg_length : OUTPUT_LANES);
}

INLINE void work(CONTEXT int group, int item) {
  int row_lane = ON(ALONG) ? modulo_constant(item, ROW_THREADS) : divide_by_constant(item, ROW_LANE_STRIDE);
  int task = group * (GROUP_SIZE / ROW_THREADS) + (ON(ALONG) ? divide_by_constant(item, ROW_THREADS) : modulo_constant(item, ROW_LANE_STRIDE));
  int start = min(task, arg_tasks - 1) * (ON(ALONG) ? arg_length : 1);
  int first = ON(ALONG) ? divide_by_constant(start, OUTPUT_LANES)
                        : start + over_row_chunks(start) * (arg_length - 1) * arg_row_chunks;
  int size = ON(ALONG) ? divide_by_constant(start + arg_length - 1, OUTPUT_LANES) + 1 - first : arg_length;
  int count = task < arg_tasks ? size : 0;

  Acc totals[LINES];
  UNROLL for (int line = 0; line < LINES; ++line) totals[line] = IDENTITY;
  uint4 chunks[BATCH];
  int next = row_lane;
  for (; next < count; next += ROW_THREADS * BATCH) {
    UNROLL for (int i = 0; i < BATCH; ++i)
      chunks[i] = input_chunk(PASS first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int place = next + i * ROW_THREADS;
      int from = start - (first + place) * OUTPUT_LANES;
      if (ON(ALONG) && (place == 0 || place == count - 1)) {
        add_chunk(totals, chunks[i], from, from + arg_length);
      } else if (place < count) {
        add_chunk(totals, chunks[i], 0, OUTPUT_LANES);
      }
    }
  }
  UNROLL for (int line = 0; line < LINES; ++line) totals[line] = row_total_everywhere(PASS totals[line], row_lane);

  uint watch = NEW_WATCH;
  Real4 s[LINES];
  UNROLL for (int line = 0; line < LINES; ++line) s[line] = statistics_of(totals[line], arg_length);
  for (next -= ROW_THREADS * BATCH; next >= 0; next -= ROW_THREADS * BATCH) {
    UNROLL for (int i = 0; i < BATCH; ++i)
      chunks[i] = input_chunk(PASS first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int place = next + i * ROW_THREADS;
      if (PREDICATED_LOADS && place >= count) continue;
      int index = first + (PREDICATED_LOADS ? place : min(place, count - 1)) * arg_row_chunks;
      uint4 result = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Bits bits = normalized(PASS chunks[i], index * OUTPUT_LANES, lane, s[lane % LINES]);
        result = with_element(result, lane, OUTPUT_BYTES, bits);
        watch = lane_watched(PASS watch, chunks[i], index * OUTPUT_LANES, lane, s[lane % LINES]);
      }
      if (place < count) store_own_lanes(PASS start, index, result);
    }
  }
#ifdef LIFTS_VALUES
  if (!saw_subnormal(watch)) return;
  NO_UNROLL for (int place = row_lane; place < count; place += ROW_THREADS) {
    int index = first + place * arg_row_chunks;
    uint4 result = NO_CHUNK;
    NO_UNROLL for (int lane = OPAQUE_ZERO; lane < OUTPUT_LANES; ++lane) {
      // Indexing by `lane` would move the statistics out of registers.
      Real4 own = s[0];
      UNROLL for (int line = 1; line < LINES; ++line) own = line == lane ? s[line] : own;
      result = with_element(result, lane, OUTPUT_BYTES, normalized_with_care(PASS index * OUTPUT_LANES, lane, own));
    }
    store_own_lanes(PASS start, index, result);
  }
#endif
}

// For tensorop 0.3
