// Samples a channels-last image on a grid for each box. A work item computes PIXELS pixels of a line, which
// is one output row: one chunk of their channels, or all of them if there are only CHUNKS.
//
// `taps` has an entry for each line and then for each column of each box: the low and high offsets in chunks
// (low is negative outside the image), the weight of the high one, and for a line its place in the output.
//
// From the host:
//   INPUT_TYPE                      that of the image
//   INTERPOLATE                     0 if only the low taps count
//   PIXELS, CHUNKS                  pixels a work item, and chunks of each
//   arg_items, arg_lines            work items and lines in all
//   arg_rows, arg_columns           of one box's output
//   arg_line_runs, arg_channel_groups  work items along a line, and along a pixel
//   arg_outside                     the bits of a sample outside the image

#include "input.inc"
#include "output.inc"
#include "types.inc"
#include "wide_integers.inc"

INLINE float value_of(Bits bits) {
#if IS_FLOAT(INPUT_TYPE)
  return to_float(REAL_OF(bits, INPUT_TYPE));
#elif INPUT_BYTES == 8
  return float_of_wide(bits, IS_SIGNED(INPUT_TYPE));
#else
  return IS_SIGNED(INPUT_TYPE) ? to_float(INT_OF(bits, INPUT_TYPE)) : to_float(bits);
#endif
}

INLINE float blend(float low, float high, int weight) {
  return low + (high - low) * as_float(to_uint(weight));
}

INLINE float bilinear(IN_ARRAY(float, values, 4), int across, int down) {
  return blend(blend(values[0], values[1], across), blend(values[2], values[3], across), down);
}

INLINE uint4 sample_chunk(CONTEXT int4 row, int4 column, int channel_group, bool rescales) {
  bool inside = (row.x | column.x) >= 0;
  int top = max(row.x, 0) + channel_group;
  int bottom = row.y + channel_group;
  int left = max(column.x, 0);
  uint4 corners[4];
  UNROLL for (int i = 0; i < 4; ++i) corners[i] = input_chunk(PASS (i < 2 ? top : bottom) + (i % 2 == 0 ? left : column.y));
  uint4 chunk = NO_CHUNK;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    float values[4];
    UNROLL for (int i = 0; i < 4; ++i) values[i] = value_of(element(corners[i], lane, INPUT_BYTES));
    float blended = bilinear(values, column.z, row.z);
    // The difference of two large values may overflow, where the blend does not.
    if (rescales && !isfinite(blended)) {
      UNROLL for (int i = 0; i < 4; ++i) values[i] = exactly(values[i] * 0.25f);
      blended = to_float(scaled_back(bilinear(values, column.z, row.z), 4.0f));
    }
    uint bits = inside ? as_uint(ON(INTERPOLATE) ? blended : values[0]) : to_uint(arg_outside);
    chunk = with_element(chunk, lane, 4, bits);
  }
  return chunk;
}

INLINE void work(CONTEXT int group, int item) {
  if (global_id() >= arg_items) return;
  int run = over_channel_groups(global_id());
  int channel_group = global_id() - run * arg_channel_groups;
  int line = over_line_runs(run);
  int first = run - line * arg_line_runs;
  int4 row = taps[line];
  int box_columns = arg_lines + over_rows(row.w) * arg_columns;

  uint4 chunks[PIXELS * CHUNKS];
  UNROLL for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    int4 column = taps[box_columns + min(first + i / CHUNKS * arg_line_runs, arg_columns - 1)];
    chunks[i] = sample_chunk(PASS row, column, channel_group + i % CHUNKS, false);
  }
  float4 whole = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
  UNROLL for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    whole += as_float4(chunks[i]);
    int x = first + i / CHUNKS * arg_line_runs;
    int index = ((row.w * arg_columns + x) * arg_channel_groups + channel_group) * CHUNKS + i % CHUNKS;
    if (x < arg_columns) store_chunk(PASS index, chunks[i]);
  }

#if INTERPOLATE && IS_FLOAT(INPUT_TYPE) && INPUT_TYPE != F16
  // Where a blend overflowed, all are stored again. That comes last, so that it holds no register before.
  if (isfinite(whole.x + whole.y + whole.z + whole.w)) return;
  NO_UNROLL for (int i = OPAQUE_ZERO; i < PIXELS * CHUNKS; ++i) {
    int x = first + i / CHUNKS * arg_line_runs;
    if (x >= arg_columns) return;
    int index = ((row.w * arg_columns + x) * arg_channel_groups + channel_group) * CHUNKS + i % CHUNKS;
    store_chunk(PASS index, sample_chunk(PASS row, taps[box_columns + x], channel_group + i % CHUNKS, true));
  }
#endif
}

// For tensorop 0.3
