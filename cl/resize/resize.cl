// Resamples the two middle axes of [planes, rows, columns, channels]. A work item computes the same chunk of
// PLANES planes, so that they share its taps.
//
// `taps` holds those of each output row, then those of each output column: an offset in input chunks,
// negative outside the input, and a weight.
//
// From the host:
//   INPUT_BYTES                     the size of an element
//   INPUT_CHUNK, INPUT_UNIT         the bytes of one load, and their type
//   PLANES                          planes a work item
//   ROW_TAPS, COLUMN_TAPS           taps of an output row and column; the latter may stand for
//                                   arg_column_taps
//   INTERPOLATE                     0 if elements are only moved
//   VALUE(bits), RESULT(value)      otherwise, an element as a value, and back
//   arg_items, arg_planes, arg_rows  work items, planes and output rows
//   arg_row_chunks                  chunks in an output row
//   arg_plane_chunks, arg_pixel_chunks  chunks in a plane and in a pixel of the input
//   arg_outside_low, arg_outside_high  the words of a result outside the input

#include "output.cl"

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)

#ifdef FLOAT64
typedef double Real;
typedef long2 Tap;
#define WEIGHT(tap) as_double(tap.y)
#else
typedef float Real;
typedef int2 Tap;
#define WEIGHT(tap) as_float(tap.y)
#endif

KERNEL resize(global void* restrict output, global const void* restrict input,
              global const Tap* restrict taps, Arguments args) {
  const int item = get_global_id(0);
  if (item >= arg_items) return;
  const int line = over_row_chunks(item);
  const int along = item - line * arg_row_chunks;
  const int stack = over_rows(line);
  const int row = line - stack * arg_rows;

  uint4 results[PLANES];
  UNROLL for (int p = 0; p < PLANES; ++p) results[p] = 0;
  UNROLL for (int first = 0; first < OUTPUT_LANES; first += INPUT_LANES) {
    const int place = along * (OUTPUT_LANES / INPUT_LANES) + first;
    const int column = over_pixel_chunks(place);
    const int channel = place - column * arg_pixel_chunks;
    global const Tap* column_taps = taps + arg_rows * ROW_TAPS + column * COLUMN_TAPS;
    const bool inside = (taps[row * ROW_TAPS].x | column_taps[0].x) >= 0;

    Real totals[PLANES * INPUT_LANES];
    uint4 chunks[PLANES];
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) totals[i] = 0;
    UNROLL for (int y = 0; y < ROW_TAPS; ++y) {
      const Tap down = taps[row * ROW_TAPS + y];
      _Pragma("unroll 4") for (int x = 0; x < COLUMN_TAPS; ++x) {
        const Tap across = column_taps[x];
        const int offset = max((int)down.x, 0) + max((int)across.x, 0) + channel;
        UNROLL for (int p = 0; p < PLANES; ++p) {
          const int plane = min(stack * PLANES + p, arg_planes - 1);
          chunks[p] = load_chunk(input, plane * arg_plane_chunks + offset, INPUT_CHUNK);
#if INTERPOLATE
          UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) {
            totals[p * INPUT_LANES + lane] +=
                WEIGHT(down) * WEIGHT(across) * VALUE(element(chunks[p], lane, INPUT_BYTES));
          }
#endif
        }
      }
    }
    const uint4 outside = (uint4)(arg_outside_low, arg_outside_high, arg_outside_low, arg_outside_high);
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) {
      const int p = i / INPUT_LANES;
      const int lane = i % INPUT_LANES;
#if INTERPOLATE
      const Bits bits = RESULT(totals[i]);
#else
      const Bits bits = element(chunks[p], lane, INPUT_BYTES);
#endif
      const Bits fill = element(outside, OUTPUT_BYTES < 4 ? 0 : lane, OUTPUT_BYTES);
      results[p] = with_element(results[p], first + lane, OUTPUT_BYTES, inside ? bits : fill);
    }
  }
  UNROLL for (int p = 0; p < PLANES; ++p) {
    const int plane = stack * PLANES + p;
    if (plane < arg_planes)
      store_chunk(output, (plane * arg_rows + row) * arg_row_chunks + along, results[p]);
  }
}

// For tensorop 0.3
