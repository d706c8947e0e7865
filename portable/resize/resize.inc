// Resamples the two middle axes of [planes, rows, columns, channels]. A work item computes the same chunk of
// PLANES planes, so that they share its taps.
//
// `taps` holds those of each output row, then those of each output column: an offset in input chunks,
// negative outside the input, and a weight.
//
// From the host:
//   Tap                             the type of a tap: two words, or two double words for f64
//   PLANES                          planes a work item
//   ROW_TAPS, COLUMN_TAPS           taps of an output row and column; the latter may stand for
//                                   arg_column_taps
//   INTERPOLATE                     0 if elements are only moved
//   INPUT_TYPE, OUTPUT_TYPE         otherwise, their types
//   TRUNCATES, LOWEST, HIGHEST      for an integer result: 1 if it is not rounded to nearest; its range
//   arg_items, arg_planes, arg_rows  work items, planes and output rows
//   arg_row_chunks                  chunks in an output row
//   arg_plane_chunks, arg_pixel_chunks  chunks in a plane and in a pixel of the input
//   arg_outside_low, arg_outside_high  the words of a result outside the input

#include "input.inc"
#include "output.inc"
#include "types.inc"

#define WEIGHT(tap) real_from_bits(to_bits(tap.y))

#if INTERPOLATE
INLINE Real value_of(Bits bits) {
  if (IS_FLOAT(INPUT_TYPE)) return REAL_OF(bits, INPUT_TYPE);
  return IS_SIGNED(INPUT_TYPE) ? to_real(INT_OF(bits, INPUT_TYPE)) : to_real(to_uint(bits));
}

INLINE Bits result_of(Real value) {
#if IS_FLOAT(OUTPUT_TYPE)
  return BITS_OF(value, OUTPUT_TYPE);
#else
  // The weights' own roundings must not take a whole number down by one.
  Real whole = ON(TRUNCATES) ? trunc(value + clamp(value * 0.0000004f, -0.25f, 0.25f)) : rint(value);
  return to_uint(to_int(clamp(whole, LOWEST, HIGHEST))) & low_bytes(OUTPUT_BYTES);
#endif
}
#endif

INLINE void work(CONTEXT int group, int item) {
  if (global_id() >= arg_items) return;
  int line = over_row_chunks(global_id());
  int along = global_id() - line * arg_row_chunks;
  int stack = over_rows(line);
  int row = line - stack * arg_rows;

  uint4 results[PLANES];
  UNROLL for (int p = 0; p < PLANES; ++p) results[p] = NO_CHUNK;
  UNROLL for (int first = 0; first < OUTPUT_LANES; first += INPUT_LANES) {
    int place = along * (OUTPUT_LANES / INPUT_LANES) + first;
    int column = over_pixel_chunks(place);
    int channel = place - column * arg_pixel_chunks;
    int column_taps = arg_rows * ROW_TAPS + column * COLUMN_TAPS;
    bool inside = (taps[row * ROW_TAPS].x | taps[column_taps].x) >= 0;

    Real totals[PLANES * INPUT_LANES];
    uint4 chunks[PLANES];
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) totals[i] = 0.0f;
    UNROLL for (int y = 0; y < ROW_TAPS; ++y) {
      Tap down = taps[row * ROW_TAPS + y];
      UNROLL_BY_4 for (int x = 0; x < COLUMN_TAPS; ++x) {
        Tap across = taps[column_taps + x];
        int offset = max(to_int(down.x), 0) + max(to_int(across.x), 0) + channel;
        UNROLL for (int p = 0; p < PLANES; ++p) {
          chunks[p] = input_chunk(PASS min(stack * PLANES + p, arg_planes - 1) * arg_plane_chunks + offset);
#if INTERPOLATE
          Real weight = WEIGHT(down) * WEIGHT(across);
          UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane)
            totals[p * INPUT_LANES + lane] += weight * value_of(element(chunks[p], lane, INPUT_BYTES));
#endif
        }
      }
    }
    uint4 outside = make_uint4(arg_outside_low, arg_outside_high, arg_outside_low, arg_outside_high);
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) {
      int p = i / INPUT_LANES;
      int lane = i % INPUT_LANES;
#if INTERPOLATE
      Bits bits = result_of(totals[i]);
#else
      Bits bits = element(chunks[p], lane, INPUT_BYTES);
#endif
      Bits fill = element(outside, OUTPUT_BYTES < 4 ? 0 : lane, OUTPUT_BYTES);
      results[p] = with_element(results[p], first + lane, OUTPUT_BYTES, inside ? bits : fill);
    }
  }
  UNROLL for (int p = 0; p < PLANES; ++p) {
    int plane = stack * PLANES + p;
    if (plane < arg_planes) store_chunk(PASS (plane * arg_rows + row) * arg_row_chunks + along, results[p]);
  }
}

// For tensorop 0.3
