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
//   MAY_OVERFLOW                    1 if a sum of such values can leave the range
//   GAIN                            if defined, a power of two that each result is multiplied by
//   TRUNCATES, LOWEST, HIGHEST      for an integer result: 1 if it is not rounded to nearest; its range
//   arg_items, arg_planes, arg_rows  work items, planes and output rows
//   arg_row_chunks                  chunks in an output row
//   arg_plane_chunks, arg_pixel_chunks  chunks in a plane and in a pixel of the input
//   arg_outside_low, arg_outside_high  the words of a result outside the input

#include "input.inc"
#include "output.inc"
#include "overshoot.inc"
#include "types.inc"

#define WEIGHT(tap) real_from_bits(to_bits(tap.y))

#ifdef GAIN
#define gained(sum) (exactly(sum) * GAIN)
#else
#define gained(sum) (sum)
#endif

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

// Where an output's taps begin in `taps`, and what they read.
RECORD(Source) {
  int row_taps;
  int column_taps;
  int channel;
  bool inside;
};

// Of the lanes from `first` on, in the chunk that is `along` an output row.
INLINE Source source_of(CONTEXT int row, int along, int first) {
  int place = along * (OUTPUT_LANES / INPUT_LANES) + first;
  int column = over_pixel_chunks(place);
  Source source;
  source.row_taps = row * ROW_TAPS;
  source.column_taps = arg_rows * ROW_TAPS + column * COLUMN_TAPS;
  source.channel = place - column * arg_pixel_chunks;
  source.inside = (taps[source.row_taps].x | taps[source.column_taps].x) >= 0;
  return source;
}

INLINE uint4 tap_chunk(CONTEXT Source source, int plane, Tap down, Tap across) {
  int offset = max(to_int(down.x), 0) + max(to_int(across.x), 0) + source.channel;
  return input_chunk(PASS plane * arg_plane_chunks + offset);
}

INLINE Bits outside_bits(CONTEXT int lane) {
  uint4 outside = make_uint4(arg_outside_low, arg_outside_high, arg_outside_low, arg_outside_high);
  return element(outside, OUTPUT_BYTES < 4 ? 0 : lane, OUTPUT_BYTES);
}

#if MAY_OVERFLOW
// The overflow fallback. Scaling loses the small terms, so a plain sum that is finite stays.
INLINE uint4 chunk_again(CONTEXT int plane, int row, int along) {
  uint4 chunk = NO_CHUNK;
  NO_UNROLL for (int i = OPAQUE_ZERO; i < OUTPUT_LANES; ++i) {
    int lane = i % INPUT_LANES;
    Source source = source_of(PASS row, along, i - lane);
    Real sum = 0.0f;
    Real shrunk = 0.0f;
    NO_UNROLL for (int tap = OPAQUE_ZERO; tap < ROW_TAPS * COLUMN_TAPS; ++tap) {
      Tap down = taps[source.row_taps + tap % ROW_TAPS];
      Tap across = taps[source.column_taps + tap / ROW_TAPS];
      Real weight = WEIGHT(down) * WEIGHT(across);
      Real value = value_of(element(tap_chunk(PASS source, plane, down, across), lane, INPUT_BYTES));
      sum += weight * value;
      shrunk += exactly(weight / OVERSHOOT) * value;
    }
    Bits bits = result_of(isfinite(gained(sum)) ? gained(sum) : grown_back(gained(shrunk)));
    chunk = with_element(chunk, i, OUTPUT_BYTES, source.inside ? bits : outside_bits(PASS lane));
  }
  return chunk;
}
#endif

INLINE void work(CONTEXT int group, int item) {
  if (global_id() >= arg_items) return;
  int line = over_row_chunks(global_id());
  int along = global_id() - line * arg_row_chunks;
  int stack = over_rows(line);
  int row = line - stack * arg_rows;

  Real whole = 0.0f;
  uint4 results[PLANES];
  UNROLL for (int p = 0; p < PLANES; ++p) results[p] = NO_CHUNK;
  UNROLL for (int first = 0; first < OUTPUT_LANES; first += INPUT_LANES) {
    Source source = source_of(PASS row, along, first);
    Real totals[PLANES * INPUT_LANES];
    uint4 chunks[PLANES];
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) totals[i] = 0.0f;
    UNROLL for (int y = 0; y < ROW_TAPS; ++y) {
      Tap down = taps[source.row_taps + y];
      UNROLL_BY_4 for (int x = 0; x < COLUMN_TAPS; ++x) {
        Tap across = taps[source.column_taps + x];
        UNROLL for (int p = 0; p < PLANES; ++p) {
          chunks[p] = tap_chunk(PASS source, min(stack * PLANES + p, arg_planes - 1), down, across);
#if INTERPOLATE
          Real weight = WEIGHT(down) * WEIGHT(across);
          UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane)
            totals[p * INPUT_LANES + lane] += weight * value_of(element(chunks[p], lane, INPUT_BYTES));
#endif
        }
      }
    }
    UNROLL for (int i = 0; i < PLANES * INPUT_LANES; ++i) {
      int p = i / INPUT_LANES;
      int lane = i % INPUT_LANES;
#if INTERPOLATE
      Bits bits = result_of(gained(totals[i]));
      whole += gained(totals[i]);
#else
      Bits bits = element(chunks[p], lane, INPUT_BYTES);
#endif
      Bits fill = outside_bits(PASS lane);
      results[p] = with_element(results[p], first + lane, OUTPUT_BYTES, source.inside ? bits : fill);
    }
  }
  UNROLL for (int p = 0; p < PLANES; ++p) {
    int plane = stack * PLANES + p;
    if (plane < arg_planes) store_chunk(PASS (plane * arg_rows + row) * arg_row_chunks + along, results[p]);
  }
#if MAY_OVERFLOW
  // Where a sum overflowed, all are stored again. That comes last, so that it holds no register before.
  if (isfinite(whole)) return;
  NO_UNROLL for (int plane = stack * PLANES; plane < min((stack + 1) * PLANES, arg_planes); ++plane)
    store_chunk(PASS (plane * arg_rows + row) * arg_row_chunks + along, chunk_again(PASS plane, row, along));
#endif
}

// For tensorop 0.3
