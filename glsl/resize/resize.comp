// Resamples the two middle axes of [planes, rows, columns, channels]. An invocation computes the same chunk
// of PLANES planes, so that they share its taps.
//
// `taps` holds those of each output row, then those of each output column: an offset in input chunks,
// negative outside the input, and a weight.
//
// From the host:
//   INPUT_BYTES                     the size of an element
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   PLANES                          planes an invocation
//   ROW_TAPS, COLUMN_TAPS           taps of an output row and column; the latter may stand for
//                                   arg_column_taps
//   INTERPOLATE                     0 if elements are only moved
//   VALUE(bits), RESULT(value)      otherwise, an element as a value, and back
//   arg_items, arg_planes, arg_rows  invocations, planes and output rows
//   arg_row_chunks                  chunks in an output row
//   arg_plane_chunks, arg_pixel_chunks  chunks in a plane and in a pixel of the input
//   arg_outside_low, arg_outside_high  the words of a result outside the input

#include "input.glsl"
#include "output.glsl"

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)

layout(std430, binding = 2) readonly restrict buffer Taps {
  ivec2 taps[];
};

void main() {
  int item = global_id();
  if (item >= arg_items) return;
  int line = over_row_chunks(item);
  int along = item - line * arg_row_chunks;
  int stack = over_rows(line);
  int row = line - stack * arg_rows;

  uvec4 results[PLANES];
  for (int p = 0; p < PLANES; ++p) results[p] = uvec4(0u);
  for (int first = 0; first < OUTPUT_LANES; first += INPUT_LANES) {
    int place = along * (OUTPUT_LANES / INPUT_LANES) + first;
    int column = over_pixel_chunks(place);
    int channel = place - column * arg_pixel_chunks;
    int column_taps = arg_rows * ROW_TAPS + column * COLUMN_TAPS;
    bool inside = (taps[row * ROW_TAPS].x | taps[column_taps].x) >= 0;

    float totals[PLANES * INPUT_LANES];
    uvec4 chunks[PLANES];
    for (int i = 0; i < PLANES * INPUT_LANES; ++i) totals[i] = 0.0;
    for (int y = 0; y < ROW_TAPS; ++y) {
      ivec2 down = taps[row * ROW_TAPS + y];
      for (int x = 0; x < COLUMN_TAPS; ++x) {
        ivec2 across = taps[column_taps + x];
        int offset = max(down.x, 0) + max(across.x, 0) + channel;
        for (int p = 0; p < PLANES; ++p) {
          chunks[p] = load_chunk(min(stack * PLANES + p, arg_planes - 1) * arg_plane_chunks + offset);
#if INTERPOLATE
          float weight = intBitsToFloat(down.y) * intBitsToFloat(across.y);
          for (int lane = 0; lane < INPUT_LANES; ++lane) {
            totals[p * INPUT_LANES + lane] += weight * VALUE(element(chunks[p], lane, INPUT_BYTES));
          }
#endif
        }
      }
    }
    uvec4 outside = uvec4(arg_outside_low, arg_outside_high, arg_outside_low, arg_outside_high);
    for (int i = 0; i < PLANES * INPUT_LANES; ++i) {
      int p = i / INPUT_LANES;
      int lane = i % INPUT_LANES;
#if INTERPOLATE
      Bits bits = RESULT(totals[i]);
#else
      Bits bits = element(chunks[p], lane, INPUT_BYTES);
#endif
      Bits fill = element(outside, OUTPUT_BYTES < 4 ? 0 : lane, OUTPUT_BYTES);
      results[p] = with_element(results[p], first + lane, OUTPUT_BYTES, inside ? bits : fill);
    }
  }
  for (int p = 0; p < PLANES; ++p) {
    int plane = stack * PLANES + p;
    if (plane < arg_planes) store_chunk((plane * arg_rows + row) * arg_row_chunks + along, results[p]);
  }
}

// For tensorop 0.3
