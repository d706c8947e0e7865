// Separable pools over one or two axes of planes, through local memory. A group computes a tile: several
// whole planes, or a band of rows of one, or a part of such a band. In three passes, a work item reduces a
// column along Y for a run of output rows; reduces a line of those along X for a run of output columns; and
// writes aligned words of the results, wherever the tile begins.
//
//    input --along Y--> columns [lines][span] --along X--> results [lines][tile columns] --> output
//
// From the host:
//   TILE_VALUES                     the room for columns, and for results
//   RUN_Y, RUN_X                    outputs in a run
//   arg_planes                      planes in all
//   arg_tile_planes, arg_tile_rows, arg_tile_columns  a tile's outputs
//   arg_span                        the input columns that it reads
//   arg_tiles_down, arg_tiles_across  tiles in a plane
//   arg_runs_down, arg_runs_across  runs in a tile
//   arg_piece_words                 the most words that a contiguous piece of its output overlaps

#include "output.cl"
#include "reducer.cl"
#include "window_axes.cl"
#include "window_rescue.cl"

#define REACH_Y ((RUN_Y - 1) * STRIDE_Y + TAPS_Y)
#define REACH_X ((RUN_X - 1) * STRIDE_X + TAPS_X)

// Reduces `run` windows over `values`. Where they all overlap, they share that part, and each adds a suffix
// of what comes before it and a prefix of what comes after: about three steps a window, whatever its size.
INLINE void slide(const Acc* values, Acc* results, int run, int taps, int stride) {
  if (stride == 1 && run <= taps) {
    results[run - 1] = values[run - 1];
    UNROLL for (int i = run; i < taps; ++i) results[run - 1] = combine(results[run - 1], values[i]);
    UNROLL for (int i = run - 2; i >= 0; --i) results[i] = combine(results[i + 1], values[i]);
    Acc prefix = identity();
    UNROLL for (int i = 1; i < run; ++i) {
      prefix = combine(prefix, values[taps + i - 1]);
      results[i] = combine(results[i], prefix);
    }
    return;
  }
  UNROLL for (int i = 0; i < run; ++i) {
    results[i] = values[i * stride];
    UNROLL for (int tap = 1; tap < taps; ++tap) results[i] = combine(results[i], values[i * stride + tap]);
  }
}

KERNEL window_tile(global void* restrict output, global const void* restrict input, Arguments args) {
  local Acc columns[TILE_VALUES];
  local uint results[TILE_VALUES];

  const int tile = get_group_id(0);
  const int band = over_tiles_across(tile);
  const int stack = over_tiles_down(band);
  const int first_plane = stack * arg_tile_planes;
  const int out_y = (band - stack * arg_tiles_down) * arg_tile_rows;
  const int out_x = (tile - band * arg_tiles_across) * arg_tile_columns;
  const int planes = min(arg_tile_planes, arg_planes - first_plane);
  const int rows = min(arg_tile_rows, arg_output(Y) - out_y);
  const int lines = planes * rows;
  const int left = clamp(out_x * STRIDE_X - arg_pad(X), 0, arg_input(X) - arg_span);

  for (int task = get_local_id(0); task < planes * arg_runs_down * arg_span; task += GROUP_SIZE) {
    const int run = over_span(task);
    const int column = task - run * arg_span;
    const int plane = over_runs_down(run);
    const int row = (run - plane * arg_runs_down) * RUN_Y;
    const int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
    const uint top = (uint)((first_plane + plane) * arg_input(Y) + y) * arg_input(X) + left + column;
    Acc values[REACH_Y];
    UNROLL for (int i = 0; i < REACH_Y; ++i) {
      const bool inside = within(y + i, arg_input(Y));
      values[i] = lift(inside ? load_chunk(input, top + (uint)i * arg_input(X), INPUT_BYTES).x : NEUTRAL, 0);
    }
    Acc reduced[RUN_Y];
    slide(values, reduced, RUN_Y, TAPS_Y, STRIDE_Y);
    UNROLL for (int i = 0; i < RUN_Y; ++i) {
      if (row + i < rows) columns[(plane * rows + row + i) * arg_span + column] = reduced[i];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int task = get_local_id(0); task < lines * arg_runs_across; task += GROUP_SIZE) {
    const int line = over_runs_across(task);
    const int column = (task - line * arg_runs_across) * RUN_X;
    const int x = (out_x + column) * STRIDE_X - arg_pad(X);
    Acc values[REACH_X];
    UNROLL for (int i = 0; i < REACH_X; ++i) {
      values[i] = within(x - left + i, arg_span) ? columns[line * arg_span + x - left + i] : identity();
    }
    Acc reduced[RUN_X];
    slide(values, reduced, RUN_X, TAPS_X, STRIDE_X);
    const int row = line - over_tile_rows(line) * arg_tile_rows;
    const int count_y = DIVISOR(Y, (out_y + row) * STRIDE_Y - arg_pad(Y), TAPS_Y, 1);
    UNROLL for (int i = 0; i < RUN_X; ++i) {
#if defined(RESCUE) && !defined(AVERAGES)
      if (needs_rescue(reduced[i])) {
        const int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
        reduced[i] =
            rescued(input, reduced[i], first_plane + over_tile_rows(line), 0, y, x + i * STRIDE_X, 0, args);
      }
#endif
      uint bits = finish(reduced[i], count_y * DIVISOR(X, x + i * STRIDE_X, TAPS_X, 1));
#ifdef AVERAGES
      if (!isfinite(reduced[i])) {
        const int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
        bits = rescaled_mean(input, first_plane + over_tile_rows(line), 0, y, x + i * STRIDE_X, 0, args);
      }
#endif
      if (column + i < arg_tile_columns) results[line * arg_tile_columns + column + i] = bits;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // A piece is contiguous in the output: the whole tile if it has whole rows, or else one line.
  const bool whole_rows = arg_tiles_across == 1;
  const int length = whole_rows ? lines * arg_tile_columns : min(arg_tile_columns, arg_output(X) - out_x);
  const int corner = (first_plane * arg_output(Y) + out_y) * arg_output(X) + out_x;
  for (int task = get_local_id(0); task < (whole_rows ? 1 : lines) * arg_piece_words; task += GROUP_SIZE) {
    const int piece = over_piece_words(task);
    const int start = corner + piece * arg_output(X);
    const int word = (uint)start / OUTPUT_LANES + task - piece * arg_piece_words;
    const int first_lane = start - word * OUTPUT_LANES;
    uint4 chunk = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const int from = piece * arg_tile_columns + clamp(lane - first_lane, 0, length - 1);
      chunk = with_element(chunk, lane, OUTPUT_BYTES, results[from]);
    }
    store_lanes(output, word, chunk, first_lane, first_lane + length);
  }
}

// For tensorop 0.3
