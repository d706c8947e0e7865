// Normalises lines that are too long for registers, or are not contiguous. A line is read twice, the second
// time backwards, when much of it is still in cache. Along a row, ROW_THREADS work items take the aligned
// chunks that it overlaps in turn. Otherwise a work item has a chunk's worth of lines side by side.
//
// From the host:
//   ALONG           1 if a line is a contiguous row
//   arg_tasks       rows, or chunks' worths of lines
//   arg_row_chunks  chunks from one element of a line to the next; 1 along a row

#include "normalize_values.cl"
#include "row_lanes.cl"

#define BATCH 4
#define LINES (ALONG != 0 ? 1 : OUTPUT_LANES)

// Adds a chunk to its lines' totals, or along a row the lanes from `from` up to `to`.
INLINE void add_chunk(Acc* totals, uint4 chunk, int from, int to) {
  Acc own = identity();
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    const Bits bits = element(chunk, lane, INPUT_BYTES);
    const Acc value = lane < from || lane >= to ? identity() : ALONG ? quick_lift(bits, 0) : lift(bits, 0);
    if (ALONG) own = lane == 0 ? value : quick_combine(own, value);
    if (!ALONG) totals[lane % LINES] = combine(totals[lane % LINES], value);
  }
  if (ALONG) totals[0] = combine(totals[0], checked_total(own, chunk, max(from, 0), min(to, OUTPUT_LANES)));
}

KERNEL normalize_lines(global void* restrict output, global const void* restrict input,
                       AFFINE_PARAMETER Arguments args) {
  local Acc shared_totals[GROUP_SIZE];
  const int row_lane = get_local_id(0) % ROW_THREADS;
  const int task = get_group_id(0) * (GROUP_SIZE / ROW_THREADS) + get_local_id(0) / ROW_THREADS;
  const int start = min(task, arg_tasks - 1) * (ALONG ? arg_length : 1);
  const int first =
      ALONG ? (uint)start / OUTPUT_LANES : start + over_row_chunks(start) * (arg_length - 1) * arg_row_chunks;
  const int length = ALONG ? (uint)(start + arg_length - 1) / OUTPUT_LANES + 1 - first : arg_length;
  const int count = task < arg_tasks ? length : 0;

  Acc totals[LINES];
  UNROLL for (int line = 0; line < LINES; ++line) totals[line] = identity();
  uint4 chunks[BATCH];
  int next = row_lane;
  for (; next < count; next += ROW_THREADS * BATCH) {
    UNROLL for (int i = 0; i < BATCH; ++i) {
      chunks[i] =
          load_chunk(input, first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks, INPUT_CHUNK);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const int step = next + i * ROW_THREADS;
      const int from = start - (first + step) * OUTPUT_LANES;
      if (ALONG && (step == 0 || step == count - 1)) {
        add_chunk(totals, chunks[i], from, from + arg_length);
      } else if (step < count) {
        add_chunk(totals, chunks[i], 0, OUTPUT_LANES);
      }
    }
  }
#if ROW_THREADS > 1
  reduce_row_lanes(shared_totals, totals[0], row_lane);
  barrier(CLK_LOCAL_MEM_FENCE);
  totals[0] = shared_totals[get_local_id(0) - row_lane];
#endif

  Statistics s[LINES];
  UNROLL for (int line = 0; line < LINES; ++line) s[line] = statistics_of(totals[line], arg_length);
  for (next -= ROW_THREADS * BATCH; next >= 0; next -= ROW_THREADS * BATCH) {
    UNROLL for (int i = 0; i < BATCH; ++i) {
      chunks[i] =
          load_chunk(input, first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks, INPUT_CHUNK);
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (next + i * ROW_THREADS >= count) continue;
      const int index = first + (next + i * ROW_THREADS) * arg_row_chunks;
      uint4 result = 0;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        const Bits bits =
            normalized(AFFINE_ARGUMENT chunks[i], index * OUTPUT_LANES, lane, s[lane % LINES], args);
        result = with_element(result, lane, OUTPUT_BYTES, bits);
      }
      const int from = ALONG ? start - index * OUTPUT_LANES : 0;
      store_lanes(output, index, result, from, ALONG ? from + arg_length : OUTPUT_LANES);
    }
  }
}

// For tensorop 0.3
