// Normalises lines that are too long for registers, or are not contiguous. A line is read twice, the second
// time backwards, when much of it is still in cache. Along a row, ROW_THREADS invocations take the aligned
// chunks that it overlaps in turn. Otherwise an invocation has a chunk's worth of lines side by side.
//
// From the host:
//   ALONG           1 if a line is a contiguous row
//   arg_tasks       rows, or chunks' worths of lines
//   arg_row_chunks  chunks from one element of a line to the next; 1 along a row

#include "normalize_values.glsl"
#include "row_lanes.glsl"

#define BATCH 4
#define LINES (ALONG != 0 ? 1 : OUTPUT_LANES)

const bool along = bool(ALONG);

// Adds a chunk to its lines' totals, or along a row the lanes from `from` up to `to`.
void add_chunk(inout Acc totals[LINES], uvec4 chunk, int from, int to) {
  Acc own = identity();
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    Bits bits = element(chunk, lane, INPUT_BYTES);
    Acc value = lane < from || lane >= to ? identity() : along ? quick_lift(bits, 0) : lift(bits, 0);
    if (along) own = lane == 0 ? value : quick_combine(own, value);
    if (!along) totals[lane % LINES] = combine(totals[lane % LINES], value);
  }
  if (along) totals[0] = combine(totals[0], checked_total(own, chunk, max(from, 0), min(to, OUTPUT_LANES)));
}

void main() {
  int row_lane = local_id() & (ROW_THREADS - 1);
  int task = group_id() * (GROUP_SIZE / ROW_THREADS) + divide_by_constant(local_id(), ROW_THREADS);
  int start = min(task, arg_tasks - 1) * (along ? arg_length : 1);
  int first =
      along ? start / OUTPUT_LANES : start + over_row_chunks(start) * (arg_length - 1) * arg_row_chunks;
  int size = along ? (start + arg_length - 1) / OUTPUT_LANES + 1 - first : arg_length;
  int count = task < arg_tasks ? size : 0;

  Acc totals[LINES];
  for (int line = 0; line < LINES; ++line) totals[line] = identity();
  uvec4 chunks[BATCH];
  int next = row_lane;
  for (; next < count; next += ROW_THREADS * BATCH) {
    for (int i = 0; i < BATCH; ++i)
      chunks[i] = load_chunk(first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks);
    for (int i = 0; i < BATCH; ++i) {
      int place = next + i * ROW_THREADS;
      int from = start - (first + place) * OUTPUT_LANES;
      if (along && (place == 0 || place == count - 1)) {
        add_chunk(totals, chunks[i], from, from + arg_length);
      } else if (place < count) {
        add_chunk(totals, chunks[i], 0, OUTPUT_LANES);
      }
    }
  }
#if ROW_THREADS > 1
  reduce_row_lanes(totals[0], row_lane);
  SYNCHRONIZE();
  totals[0] = shared_totals[local_id() - row_lane];
#endif

  Statistics s[LINES];
  for (int line = 0; line < LINES; ++line) s[line] = statistics_of(totals[line], arg_length);
  for (next -= ROW_THREADS * BATCH; next >= 0; next -= ROW_THREADS * BATCH) {
    for (int i = 0; i < BATCH; ++i)
      chunks[i] = load_chunk(first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks);
    for (int i = 0; i < BATCH; ++i) {
      int index = first + min(next + i * ROW_THREADS, count - 1) * arg_row_chunks;
      uvec4 result = uvec4(0u);
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        result = with_element(result, lane, OUTPUT_BYTES,
                              normalized(chunks[i], index * OUTPUT_LANES, lane, s[lane % LINES]));
      }
      int from = along ? start - index * OUTPUT_LANES : 0;
      if (next + i * ROW_THREADS < count)
        store_lanes(index, result, from, along ? from + arg_length : OUTPUT_LANES);
    }
  }
}

// For tensorop 0.3
