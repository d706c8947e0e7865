// Samples a channels-last image on a grid for each box. An invocation computes PIXELS pixels of a line, which
// is one output row: one chunk of their channels, or all of them if there are only CHUNKS.
//
// `taps` has an entry for each line and then for each column of each box: the low and high offsets in chunks
// (low is negative outside the image), the weight of the high one, and for a line its place in the output.
//
// From the host:
//   INPUT_BYTES, VALUE(bits)        the size of an element, and its value as a float
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   INTERPOLATE                     0 if only the low taps count
//   PIXELS, CHUNKS                  pixels an invocation, and chunks of each
//   arg_items, arg_lines            invocations and lines in all
//   arg_rows, arg_columns           of one box's output
//   arg_line_runs, arg_channel_groups  invocations along a line, and along a pixel
//   arg_outside                     the bits of a sample outside the image

#include "input.glsl"
#include "output.glsl"
#include "word_pairs.glsl"

layout(std430, binding = 2) readonly restrict buffer Taps {
  ivec4 taps[];
};

float blend(float low, float high, int weight) {
  return low + (high - low) * intBitsToFloat(weight);
}

float bilinear(float values[4], int across, int down) {
  return blend(blend(values[0], values[1], across), blend(values[2], values[3], across), down);
}

uvec4 sample_chunk(ivec4 row, ivec4 column, int channel_group) {
  bool inside = (row.x | column.x) >= 0;
  int top = max(row.x, 0) + channel_group;
  int bottom = row.y + channel_group;
  int left = max(column.x, 0);
  uvec4 corners[4] = uvec4[](load_chunk(top + left), load_chunk(top + column.y), load_chunk(bottom + left),
                             load_chunk(bottom + column.y));
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
    float values[4];
    for (int i = 0; i < 4; ++i) values[i] = VALUE(element(corners[i], lane, INPUT_BYTES));
    float blended = bilinear(values, column.z, row.z);
    // The difference of two large values may overflow, where the blend does not.
    if (INPUT_BYTES > 1 && !isfinite(blended)) {
      for (int i = 0; i < 4; ++i) values[i] = exactly(values[i] * 0.25);
      blended = scaled_back(bilinear(values, column.z, row.z), 4.0);
    }
    chunk = with_element(chunk, lane, 4, inside ? as_uint(bool(INTERPOLATE) ? blended : values[0]) : uint(arg_outside));
  }
  return chunk;
}

void main() {
  int item = global_id();
  if (item >= arg_items) return;
  int run = over_channel_groups(item);
  int channel_group = item - run * arg_channel_groups;
  int line = over_line_runs(run);
  int first = run - line * arg_line_runs;
  ivec4 row = taps[line];
  int box_columns = arg_lines + over_rows(row.w) * arg_columns;

  uvec4 chunks[PIXELS * CHUNKS];
  for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    ivec4 column = taps[box_columns + min(first + i / CHUNKS * arg_line_runs, arg_columns - 1)];
    chunks[i] = sample_chunk(row, column, channel_group + i % CHUNKS);
  }
  for (int i = 0; i < PIXELS * CHUNKS; ++i) {
    int x = first + i / CHUNKS * arg_line_runs;
    int index = ((row.w * arg_columns + x) * arg_channel_groups + channel_group) * CHUNKS + i % CHUNKS;
    if (x < arg_columns) store_chunk(index, chunks[i]);
  }
}

// For tensorop 0.3
