// Samples a channels-last image on a grid for each box. A work item computes PIXELS pixels of a line, which
// is one output row: one chunk of their channels, or all of them if there are only CHUNKS.
//
// `taps` has an entry for each line and then for each column of each box: the low and high offsets in chunks
// (low is negative outside the image), the weight of the high one, and for a line its place in the output.
//
// From the host:
//   INPUT_BYTES, VALUE(bits)        the size of an element, and its value as a float
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   INTERPOLATE                     0 if only the low taps count
//   PIXELS, CHUNKS                  pixels a work item, and chunks of each
//   arg_items, arg_lines            work items and lines in all
//   arg_rows, arg_columns           of one box's output
//   arg_line_runs, arg_channel_groups  work items along a line, and along a pixel
//   arg_outside                     the bits of a sample outside the image

#include "output.cl"

INLINE float blend(float low, float high, int weight) {
  return low + (high - low) * as_float(weight);
}

INLINE float bilinear(const float* values, int across, int down) {
  return blend(blend(values[0], values[1], across), blend(values[2], values[3], across), down);
}

INLINE uint4 sample_chunk(global const void* image, int4 row, int4 column, int channel_group, bool rescales,
                          Arguments args) {
  const bool inside = (row.x | column.x) >= 0;
  const int top = max(row.x, 0) + channel_group;
  const int bottom = row.y + channel_group;
  const int left = max(column.x, 0);
  const uint4 corners[4] = {
      load_chunk(image, top + left, INPUT_CHUNK), load_chunk(image, top + column.y, INPUT_CHUNK),
      load_chunk(image, bottom + left, INPUT_CHUNK), load_chunk(image, bottom + column.y, INPUT_CHUNK)};
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    float values[4];
    UNROLL for (int i = 0; i < 4; ++i) values[i] = VALUE(element(corners[i], lane, INPUT_BYTES));
    float blended = bilinear(values, column.z, row.z);
    // The difference of two large values may overflow, where the blend does not.
    if (rescales && !isfinite(blended)) {
      UNROLL for (int i = 0; i < 4; ++i) values[i] *= 0.25f;
      blended = scaled_back(bilinear(values, column.z, row.z), 4.0f);
    }
    chunk =
        with_element(chunk, lane, 4, inside ? as_uint(INTERPOLATE ? blended : values[0]) : (uint)arg_outside);
  }
  return chunk;
}

KERNEL sample(global void* restrict output, global const void* restrict image,
              global const int4* restrict taps, Arguments args) {
  const int item = get_global_id(0);
  if (item >= arg_items) return;
  const int run = over_channel_groups(item);
  const int channel_group = item - run * arg_channel_groups;
  const int line = over_line_runs(run);
  const int first = run - line * arg_line_runs;
  const int4 row = taps[line];
  const int box_columns = arg_lines + over_rows(row.w) * arg_columns;

  uint4 chunks[PIXELS * CHUNKS];
  UNROLL for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    const int4 column = taps[box_columns + min(first + i / CHUNKS * arg_line_runs, arg_columns - 1)];
    chunks[i] = sample_chunk(image, row, column, channel_group + i % CHUNKS, false, args);
  }
  float4 whole = 0;
  UNROLL for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    whole += as_float4(chunks[i]);
    const int x = first + i / CHUNKS * arg_line_runs;
    const int index = ((row.w * arg_columns + x) * arg_channel_groups + channel_group) * CHUNKS + i % CHUNKS;
    if (x < arg_columns) store_chunk(output, index, chunks[i]);
  }

  // Where a blend overflowed, all are stored again. That comes last, so that it holds no register before.
  if (!INTERPOLATE || INPUT_BYTES == 1 || isfinite(whole.x + whole.y + whole.z + whole.w)) return;
  _Pragma("unroll 1") for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    const int x = first + i / CHUNKS * arg_line_runs;
    if (x >= arg_columns) return;
    const int index = ((row.w * arg_columns + x) * arg_channel_groups + channel_group) * CHUNKS + i % CHUNKS;
    store_chunk(output, index,
                sample_chunk(image, row, taps[box_columns + x], channel_group + i % CHUNKS, true, args));
  }
}

// For tensorop 0.3
